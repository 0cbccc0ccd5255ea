from ..records import ResourceType

TYPES = [
    ResourceType("AWS::Elasticsearch::Domain", arn="es:domain/"),
]
