from ..records import ArnService, Calls, DataIf, Probe, ResourceType, Setting


def _exists(call: Calls, arn: str) -> bool:
    call("sns:GetTopicAttributes", TopicArn=arn)
    return True


TYPES = [
    ResourceType(
        "AWS::SNS::Subscription",
        stateless=True,
        settings=[Setting("subscription", ("TopicArn", "Protocol", "Endpoint"))],
        relays="TopicArn",
    ),
    ResourceType(
        "AWS::SNS::Topic",
        stateless=True,
        data_if=DataIf("If it has an `ArchivePolicy`", lambda given: "ArchivePolicy" in given),
        arn="sns:",
        own_name="TopicName",
        named_by=["topic"],
        can_provide=True,
    ),
    ResourceType(
        "AWS::SNS::TopicInlinePolicy",
        stateless=True,
        settings=[Setting("topic policy", ("TopicArn",))],
    ),
    ResourceType(
        "AWS::SNS::TopicPolicy", stateless=True, settings=[Setting("topic policy", ("Topics",))]
    ),
]
ARNS = [
    ArnService("sns", exists=Probe(_exists, ["sns:GetTopicAttributes"], not_found=["NotFound"]))
]
