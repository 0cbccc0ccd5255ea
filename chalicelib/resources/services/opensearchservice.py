from ..records import ArnService, ResourceType, start_matching

TYPES = [
    ResourceType("AWS::OpenSearchService::Domain", front_door=lambda _: True),
]
ARNS = [ArnService("es", start_matching(r"domain/[^/]+"))]
