from ..records import ResourceType

TYPES = [
    ResourceType("AWS::Elasticsearch::Domain", front_door=lambda _: True),
]
