from ..records import ArnService, ResourceType, start_matching

TYPES = [
    ResourceType("AWS::OpenSearchService::Domain", arn="es:domain/"),
]
ARNS = [ArnService("es", start_matching(r"domain/[^/]+"))]
