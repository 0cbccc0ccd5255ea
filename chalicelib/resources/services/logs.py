from typing import Any

from ...model.forecast import Part
from ..records import ArnService, Calls, Probe, ResourceType, Setting, start_matching, stateless


def _is_protected(call: Calls, part: Part) -> Any:
    name = part.physical_id
    # Groups come in order of name, so the first is either this one or a longer name.
    for group in call.paged("logs:DescribeLogGroups", "logGroups", logGroupNamePrefix=name):
        return group["logGroupName"] == name and group.get("deletionProtectionEnabled")
    return False


TYPES = [
    ResourceType(
        "AWS::Logs::LogGroup",
        is_logs=True,
        protection=Probe(_is_protected, ["logs:DescribeLogGroups"]),
        named_by=["loggroup"],
    ),
    ResourceType("AWS::Logs::LogStream", is_logs=True),
    ResourceType(
        "AWS::Logs::MetricFilter",
        stateless=True,
        settings=[Setting("metric filter", ("LogGroupName", "FilterName"))],
    ),
    ResourceType(
        "AWS::Logs::ResourcePolicy",
        stateless=True,
        settings=[Setting("log policy", ("PolicyName",))],
    ),
    ResourceType(
        "AWS::Logs::SubscriptionFilter",
        stateless=True,
        settings=[Setting("log subscription", ("LogGroupName", "FilterName"))],
    ),
    *stateless("Logs", "Delivery DeliveryDestination DeliverySource Destination QueryDefinition"),
]
ARNS = [ArnService("logs", start_matching(r"log-group:[^:]+"))]
