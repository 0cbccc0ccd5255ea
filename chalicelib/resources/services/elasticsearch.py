from ..records import ResourceType

TYPES = [
    ResourceType("AWS::Elasticsearch::Domain", arn="es:domain/", front_door=lambda _: True),
]
