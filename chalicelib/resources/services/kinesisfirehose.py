from ..records import Metrics, ResourceType, dimension

TYPES = [
    ResourceType(
        "AWS::KinesisFirehose::DeliveryStream",
        # It buffers only while it is in use, which its metrics show.
        stateless=True,
        named_by=["deliverystream"],
        metrics=[
            Metrics(
                "Firehose stream",
                "AWS/Firehose",
                {
                    "IncomingRecords": "record",
                    "DataReadFromKinesisStream.Records": "record",
                    "DataReadFromSource.Records": "record",
                },
                dimension("DeliveryStreamName"),
            )
        ],
    ),
]
