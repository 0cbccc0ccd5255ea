from ..records import ResourceType

TYPES = [
    ResourceType("AWS::MSK::ServerlessCluster", front_door=lambda _: True),
    ResourceType("AWS::MSK::Cluster", front_door=lambda _: True),
]
