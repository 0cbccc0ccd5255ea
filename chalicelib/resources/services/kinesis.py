from ..records import (
    ArnService,
    Metrics,
    ResourceType,
    Setting,
    dimension,
    start_matching,
    stateless,
)

TYPES = [
    ResourceType(
        "AWS::Kinesis::ResourcePolicy",
        stateless=True,
        settings=[Setting("stream policy", ("ResourceArn",))],
    ),
    ResourceType(
        "AWS::Kinesis::Stream",
        named_by=["stream"],
        metrics=[
            Metrics(
                "Kinesis stream",
                "AWS/Kinesis",
                {"IncomingRecords": "record", "GetRecords.Records": "read record"},
                dimension("StreamName"),
            )
        ],
        is_passive=True,
    ),
    *stateless("Kinesis", "StreamConsumer"),
]
ARNS = [ArnService("kinesis", start_matching(r"stream/[^/]+"))]
