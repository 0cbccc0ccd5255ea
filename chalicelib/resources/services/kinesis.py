from ..records import ArnService, ResourceType, Setting, start_matching, stateless

TYPES = [
    ResourceType(
        "AWS::Kinesis::ResourcePolicy",
        stateless=True,
        settings=[Setting("stream policy", ("ResourceArn",))],
    ),
    ResourceType("AWS::Kinesis::Stream", arn="kinesis:stream/", named_by=["stream"]),
    *stateless("Kinesis", "StreamConsumer"),
]
ARNS = [ArnService("kinesis", start_matching(r"stream/[^/]+"))]
