from ..records import ResourceType

TYPES = [
    ResourceType(
        "AWS::KinesisFirehose::DeliveryStream",
        arn="firehose:deliverystream/",
        named_by=["deliverystream"],
    ),
]
