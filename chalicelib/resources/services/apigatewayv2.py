from functools import partial

from ...model.forecast import Part
from ..records import Metrics, ResourceType, dimension, stateless


def _id(part: Part, *, websocket: bool) -> str | None:
    is_websocket = part.properties.get("ProtocolType") == "WEBSOCKET"
    return part.physical_id if is_websocket == websocket else None


TYPES = [
    ResourceType(
        "AWS::ApiGatewayV2::Api",
        stateless=True,
        metrics=[
            Metrics(
                "HTTP API",
                "AWS/ApiGateway",
                {"Count": "request"},
                dimension("ApiId", partial(_id, websocket=False)),
            ),
            Metrics(
                "WebSocket API",
                "AWS/ApiGateway",
                {"ConnectCount": "connection", "MessageCount": "message"},
                dimension("ApiId", partial(_id, websocket=True)),
            ),
        ],
        arn="execute-api:",
    ),
    *stateless(
        "ApiGatewayV2",
        """ApiMapping Authorizer Deployment DomainName Integration IntegrationResponse Model
        Route RouteResponse Stage VpcLink""",
    ),
]
