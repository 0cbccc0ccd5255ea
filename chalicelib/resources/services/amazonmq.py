from ..records import ResourceType

TYPES = [
    ResourceType("AWS::AmazonMQ::Broker", front_door=lambda _: True),
]
