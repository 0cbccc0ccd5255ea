from ..obstacles import last_name
from ..records import Metrics, ResourceType, dimension

TYPES = [
    ResourceType(
        "AWS::Transfer::Server",
        metrics=[
            Metrics(
                "Transfer server",
                "AWS/Transfer",
                {"BytesIn": "byte", "BytesOut": "byte"},
                dimension("ServerId", lambda part: last_name(part.physical_id)),
            )
        ],
    ),
]
