import re
from collections.abc import Iterator, Mapping

from ...model.forecast import Part
from ..records import (
    AMAZON,
    REGION,
    Address,
    ArnService,
    Calls,
    Declared,
    Declares,
    Metrics,
    Probe,
    Properties,
    ResourceType,
    dimension,
    stateless,
)
from ..templates.parse import mapping
from ..templates.resolve import as_list

_HOST = r"(?<![\w-])(?:internal-)?(?P<name>[A-Za-z0-9-]{1,32})-[0-9a-f]{1,16}"
# RequestCount leaves out what reached no target, which is everything during a suspension.
_REQUESTS = (
    "RequestCount",
    "HTTPCode_ELB_503_Count",
    "HTTP_Redirect_Count",
    "HTTP_Fixed_Response_Count",
)


def _is_protected(call: Calls, part: Part) -> bool:
    action = "elasticloadbalancing:DescribeLoadBalancerAttributes"
    attributes = call(action, LoadBalancerArn=part.physical_id)["Attributes"]
    return {"Key": "deletion_protection.enabled", "Value": "true"} in attributes


def _metrics(sort: str, units: Mapping[str, str]) -> Metrics:
    def name(part: Part) -> str | None:
        given = part.properties.get("Type")
        actual = given if given in ("network", "gateway") else "application"
        return part.physical_id.partition("/")[2] if actual == sort.lower() else None

    return Metrics(
        f"{sort} Load Balancer", f"AWS/{sort}ELB", units, dimension("LoadBalancer", name)
    )


def _itself(resource: str) -> str:
    """Its host has its name, in any case."""
    return re.sub(r"^(loadbalancer)/\w+/([^/]+)/\w+$", r"\1/\2", resource).lower()


def _certificates(properties: Properties, _: str) -> Iterator[Declared]:
    for each in map(mapping, as_list(properties.get("Certificates"))):
        identity = properties.get("ListenerArn"), each.get("CertificateArn")
        yield Declared("listener certificate", identity)


TYPES = [
    ResourceType(
        "AWS::ElasticLoadBalancingV2::ListenerCertificate",
        stateless=True,
        claims=Declares("listener certificate", ("ListenerArn", "Certificates"), _certificates),
    ),
    ResourceType(
        "AWS::ElasticLoadBalancingV2::LoadBalancer",
        stateless=True,
        protection=Probe(
            _is_protected,
            ["elasticloadbalancing:DescribeLoadBalancerAttributes"],
            not_found=["LoadBalancerNotFound"],
        ),
        metrics=[
            _metrics("Application", dict.fromkeys(_REQUESTS, "request")),
            _metrics("Network", {"NewFlowCount": "connection", "TCP_ELB_Reset_Count": "reset"}),
            _metrics("Gateway", {"NewFlowCount": "connection"}),
        ],
        addresses=[
            Address(rf"{_HOST}\.{REGION}\.elb{AMAZON}"),
            Address(rf"{_HOST}\.elb\.{REGION}{AMAZON}"),
        ],
    ),
    *stateless("ElasticLoadBalancingV2", "Listener ListenerRule TargetGroup"),
]
ARNS = [ArnService("elasticloadbalancing", _itself)]
