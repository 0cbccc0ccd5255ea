from ...model.forecast import Part
from ..records import (
    LABEL,
    REGION,
    Address,
    ArnService,
    Metrics,
    ResourceType,
    dimension,
    start_matching,
    stateless,
)
from ..templates.parse import mapping
from ..templates.resolve import known


def _name(part: Part) -> str | None:
    """API Gateway drops what is not ASCII from a name, and uses the id if nothing is left."""
    title = mapping(mapping(part.properties.get("Body")).get("info")).get("title")
    name = known(part.properties.get("Name", title))
    return name and ("".join(filter(str.isascii, name)) or part.physical_id)


TYPES = [
    ResourceType(
        "AWS::ApiGateway::RestApi",
        stateless=True,
        metrics=[
            Metrics("REST API", "AWS/ApiGateway", {"Count": "request"}, dimension("ApiName", _name))
        ],
        arn="execute-api:",
        named_by=["restapi"],
        addresses=[
            Address(rf"{LABEL}\.execute-api\.{REGION}\."),
            Address(rf":apigateway:{REGION}::/(?:rest)?apis/(?P<name>\w+)", sign=":apigateway:"),
        ],
    ),
    *stateless(
        "ApiGateway",
        """Account Authorizer BasePathMapping Deployment DocumentationPart DocumentationVersion
        DomainName GatewayResponse Method Model RequestValidator Resource Stage UsagePlan
        UsagePlanKey VpcLink""",
    ),
]
ARNS = [ArnService("execute-api", start_matching(r"[^/]+"))]
