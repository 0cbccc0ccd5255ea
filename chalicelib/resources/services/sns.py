from collections.abc import Iterator

from ...model.forecast import Part
from ..obstacles import ids, is_among, naming, values
from ..records import (
    ArnService,
    Calls,
    Declared,
    Declares,
    Metrics,
    Probe,
    Properties,
    ResourceType,
    Setting,
    dimension,
    if_given,
)
from ..templates.parse import mapping
from ..templates.resolve import as_list, known


def _exists(call: Calls, arn: str) -> bool:
    call("sns:GetTopicAttributes", TopicArn=arn)
    return True


def _has_more_than_its_template(call: Calls, part: Part) -> bool:
    if "ArchivePolicy" in part.properties:
        return True
    inline = map(mapping, as_list(part.properties.get("Subscription")))
    endpoints = [each.get("Endpoint") for each in inline]
    endpoints += filter(known, values(part, "Endpoint", "AWS::SNS::Subscription"))
    if any(other.type.startswith("AWS::Chatbot::") for other in naming(part)):
        endpoints.append("https://global.sns-api.chatbot.amazonaws.com")
    # SNS gives these words in place of the ARN of one that receives nothing.
    own = {"Deleted", "PendingConfirmation", *ids(part, "AWS::SNS::Subscription")}
    return any(
        each["SubscriptionArn"] not in own and not is_among(each.get("Endpoint", ""), endpoints)
        for each in call.paged(
            "sns:ListSubscriptionsByTopic", "Subscriptions", TopicArn=part.physical_id
        )
    )


def _inline_subscriptions(properties: Properties, topic: str) -> Iterator[Declared]:
    for each in map(mapping, as_list(properties.get("Subscription"))):
        yield Declared("subscription", (topic, each.get("Protocol"), each.get("Endpoint")))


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
        data_if=if_given("ArchivePolicy"),
        arn="sns:",
        own_name="TopicName",
        named_by=["topic"],
        can_provide=True,
        data_if_filled="If it has an `ArchivePolicy`, or an outsider's subscription",
        contents=Probe(_has_more_than_its_template, ["sns:ListSubscriptionsByTopic"], ["NotFound"]),
        metrics=[
            Metrics(
                "SNS topic",
                "AWS/SNS",
                {"NumberOfMessagesPublished": "message"},
                dimension("TopicName", lambda part: part.physical_id.rpartition(":")[2]),
            )
        ],
        is_passive=True,
        claims=Declares("subscription", ("Subscription",), _inline_subscriptions),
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
