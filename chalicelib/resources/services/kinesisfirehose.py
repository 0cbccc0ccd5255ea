from ..records import Metrics, ResourceType, dimension

TYPES = [
    ResourceType(
        "AWS::KinesisFirehose::DeliveryStream",
        arn="firehose:deliverystream/",
        named_by=["deliverystream"],
        metrics=[
            Metrics(
                "Firehose stream",
                "AWS/Firehose",
                {"IncomingRecords": "record", "DataReadFromKinesisStream.Records": "record"},
                dimension("DeliveryStreamName"),
            )
        ],
    ),
]
