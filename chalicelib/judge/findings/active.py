"""`active`: which metrics show that a tree is used, and what their totals mean."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from ...model.case import Case
from ...model.finding import Code, Finding, finding
from ...model.forecast import Part
from ...model.meter import Dimensions, Meter
from ...model.text import count, listed
from ...resources import types
from ...resources.providers import provider_paths
from ...resources.templates.parse import mapping
from ...resources.templates.resolve import as_list, known
from .switched_on import sign_of_life

_REST_API = "AWS::ApiGateway::RestApi"
_OTHER_API = "AWS::ApiGatewayV2::Api"
_BALANCER = "AWS::ElasticLoadBalancingV2::LoadBalancer"
_CLASSIC_BALANCER = "AWS::ElasticLoadBalancing::LoadBalancer"
_TABLES = ("AWS::DynamoDB::Table", "AWS::DynamoDB::GlobalTable")
_METERED = frozenset(
    {types.FUNCTION, types.QUEUE, _REST_API, _OTHER_API, _BALANCER, _CLASSIC_BALANCER, *_TABLES}
)

# By namespace: each metric, and what it counts.
_METRICS = {
    "AWS/Lambda": {"Invocations": "invocation", "Throttles": "refused invocation"},
    "AWS/SQS": {"NumberOfMessagesSent": "message", "NumberOfMessagesReceived": "received message"},
    "AWS/DynamoDB": {
        "ConsumedReadCapacityUnits": "read unit",
        "ConsumedWriteCapacityUnits": "write unit",
    },
    "AWS/ApiGateway": {"Count": "request"},
    # RequestCount leaves out what reached no target, which is everything during a suspension.
    "AWS/ApplicationELB": dict.fromkeys(
        (
            "RequestCount",
            "HTTPCode_ELB_503_Count",
            "HTTP_Redirect_Count",
            "HTTP_Fixed_Response_Count",
        ),
        "request",
    ),
    "AWS/NetworkELB": {"NewFlowCount": "connection", "TCP_ELB_Reset_Count": "reset"},
    "AWS/GatewayELB": {"NewFlowCount": "connection"},
    "AWS/ELB": {"RequestCount": "request"},
}
_WEBSOCKET_METRICS = {"ConnectCount": "connection", "MessageCount": "message"}
_BALANCER_NAMESPACES = {"network": "AWS/NetworkELB", "gateway": "AWS/GatewayELB"}
# A function that was running when its stack was switched off may go on for this long.
_WINDING_DOWN = timedelta(minutes=15)


def watched_parts(case: Case, parts: Sequence[Part]) -> list[Part]:
    """What is retained loses no callers, and a failed deletion has itself called the providers."""
    called_by_us = provider_paths(parts) if case.attempt else frozenset()
    return [p for p in parts if p.type in _METERED and p.goes and p.path not in called_by_us]


def meters_of(watched: Sequence[Part]) -> list[Meter]:
    return [meter for part in watched for meter in _meters(part)]


def silent_from(case: Case) -> datetime | None:
    """From when the stack's own triggers cannot explain any use, because they are off."""
    return case.suspended_at + _WINDING_DOWN if case.suspended_at and case.switched_off else None


def use_while_off(totals: Mapping[Meter, float]) -> Iterator[Finding]:
    """An approval of earlier use does not cover this, and it outlasts the restoration."""
    for path in sorted({meter.path for meter, total in totals.items() if total > 0}):
        message = f"{path} was still being used after the stack was switched off."
        yield sign_of_life(Code.ACTIVE, message, f"use of {path}")


def active_findings(watched: Sequence[Part], totals: Mapping[Meter, float]) -> Iterator[Finding]:
    used: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for meter, total in totals.items():
        if total > 0:
            used[meter.path][meter.unit] += total
    if used:
        uses = (f"{path} ({_roughly(used[path])})" for path in sorted(used))
        message = f"CloudWatch shows use during the quarantine: {listed(uses)}."
        yield finding(Code.ACTIVE, message, used)
    metered = {meter.path for meter in totals}
    if unnamed := [part for part in watched if part.path not in metered]:
        message = f"The use of {listed(unnamed)} was not read, for want of its name."
        yield finding(Code.NOT_CHECKED, message)


def _roughly(totals: Mapping[str, float]) -> str:
    """To the power of ten, so that a growing count seldom rewrites the case or its card."""
    floors = {unit: 10 ** (len(str(int(total))) - 1) for unit, total in totals.items()}
    return ", ".join(f"{count(floor, unit)} or more" for unit, floor in floors.items())


def _meters(part: Part) -> Iterator[Meter]:
    namespace, dimension, name = _identity(part)
    if not name:
        return
    is_websocket = part.properties.get("ProtocolType") == "WEBSOCKET"
    metrics = _WEBSOCKET_METRICS if is_websocket else _METRICS[namespace]
    itself: Dimensions = ((dimension, name),)
    counted = [(metric, unit, itself) for metric, unit in metrics.items()]
    # A query of an index is not counted under its table.
    for index in as_list(part.properties.get("GlobalSecondaryIndexes")):
        if index_name := known(mapping(index).get("IndexName")):
            dimensions = (*itself, ("GlobalSecondaryIndexName", index_name))
            counted.append(("ConsumedReadCapacityUnits", "read unit", dimensions))
    for region in _regions(part):
        for metric, unit, dimensions in counted:
            yield Meter(part.path, unit, region, namespace, metric, dimensions)


def _regions(part: Part) -> list[str]:
    """Each replica of a global table is counted in its own region."""
    replicas = (known(mapping(r).get("Region")) for r in as_list(part.properties.get("Replicas")))
    return sorted({part.stack.region, *filter(None, replicas)})


def _api_name(part: Part) -> str | None:
    """API Gateway drops what is not ASCII from a name, and uses the id if nothing is left."""
    title = mapping(mapping(part.properties.get("Body")).get("info")).get("title")
    name = known(part.properties.get("Name", title))
    return name and ("".join(filter(str.isascii, name)) or part.physical_id)


def _identity(part: Part) -> tuple[str, str, str | None]:
    """The namespace, and the dimension and value that pick the resource out."""
    name, properties = part.physical_id, part.properties
    if part.type == types.FUNCTION:
        return "AWS/Lambda", "FunctionName", name
    if part.type == types.QUEUE:
        return "AWS/SQS", "QueueName", name.rpartition("/")[2]
    if part.type == _REST_API:
        return "AWS/ApiGateway", "ApiName", _api_name(part)
    if part.type == _OTHER_API:
        return "AWS/ApiGateway", "ApiId", name
    if part.type == _BALANCER:
        namespace = _BALANCER_NAMESPACES.get(str(properties.get("Type")), "AWS/ApplicationELB")
        return namespace, "LoadBalancer", name.partition("/")[2]
    if part.type == _CLASSIC_BALANCER:
        return "AWS/ELB", "LoadBalancerName", name
    return "AWS/DynamoDB", "TableName", name
