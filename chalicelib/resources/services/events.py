from typing import Any

from ...model.forecast import Part
from ..arns import parse_arn
from ..records import Calls, Probe, ResourceType, Setting, SwitchKind, stateless
from ..switches import Reading, Switch

_RULE_FIELDS = ("Description", "EventPattern", "RoleArn", "ScheduleExpression")


def _read(call: Calls, switch: Switch) -> Reading:
    rule = call("events:DescribeRule", Name=switch.name, EventBusName=switch.within)
    manager = rule.get("ManagedBy")
    return Reading(rule["State"], rule, f"{manager} manages it" if manager else None)


def _write(call: Calls, switch: Switch, value: str, before: str, latest: Reading) -> None:
    rule: dict[str, Any] = {"Name": switch.name, "EventBusName": switch.within}
    if before != "ENABLED":
        # Only PutRule can bring back the state that also matches read-only CloudTrail events.
        # Using it in both directions shows that we may, before anything depends on that.
        rule |= {n: latest.definition[n] for n in _RULE_FIELDS if latest.definition.get(n)}
        call("events:PutRule", **rule, State=value)
    elif value == _RULE.off:
        call("events:DisableRule", **rule)
    else:
        call("events:EnableRule", **rule)


def _obstacle(part: Part) -> str | None:
    # We call in the stack's own place, where that bus's name would mean another bus.
    bus = parse_arn(str(part.properties.get("EventBusName"))) or parse_arn(part.physical_id)
    if bus and bus.service == "events" and (bus.account, bus.region) != part.stack.place:
        return "its event bus is in another account or region"
    return None


_RULE = SwitchKind(
    "rule",
    order=10,
    off="DISABLED",
    read=Probe(_read, ["events:DescribeRule"], not_found=["ResourceNotFoundException"]),
    write=_write,
    actions=["events:DisableRule", "events:EnableRule", "events:PutRule"],
    passes_role_to="events.amazonaws.com",
    declared_off=("State", "disabled"),
    container="EventBusName",
    obstacle=_obstacle,
    manual=("EventBridge rule", "Disabled", "Events that it would have matched"),
)

TYPES = [
    ResourceType(
        "AWS::Events::EventBus",
        stateless=True,
        arn="events:event-bus/",
        own_name="Name",
        named_by=["eventbus"],
    ),
    ResourceType(
        "AWS::Events::EventBusPolicy",
        stateless=True,
        settings=[
            Setting(
                "bus statement",
                ("EventBusName", "StatementId"),
                read=lambda properties: {"EventBusName": "default", **properties},
            )
        ],
    ),
    ResourceType("AWS::Events::Rule", stateless=True, switch=_RULE),
    *stateless("Events", "ApiDestination Connection"),
]
