"""What in a tree can be switched off and put back exactly, and what must be left running."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...model.case import Case
from ...model.finding import Code
from ...model.forecast import Part
from ...resources import types
from ...resources.arns import parse_arn
from ...resources.providers import MAPPING, has_unknown_provider, provider_paths, words_in
from ...resources.switches import Switch, SwitchKind
from ...resources.templates.resolve import known

_KINDS = {
    "AWS::Events::Rule": SwitchKind.RULE,
    "AWS::Scheduler::Schedule": SwitchKind.SCHEDULE,
    MAPPING: SwitchKind.MAPPING,
    types.FUNCTION: SwitchKind.FUNCTION,
    "AWS::ECS::Service": SwitchKind.SERVICE,
}
_CONTAINERS = {
    SwitchKind.RULE: "EventBusName",
    SwitchKind.SCHEDULE: "GroupName",
    SwitchKind.SERVICE: "Cluster",
}
_DECLARED_OFF = {
    SwitchKind.RULE: ("State", "disabled"),
    SwitchKind.SCHEDULE: ("State", "disabled"),
    SwitchKind.MAPPING: ("Enabled", "false"),
    SwitchKind.FUNCTION: ("ReservedConcurrentExecutions", "0"),
    SwitchKind.SERVICE: ("DesiredCount", "0"),
}
_NO_SWITCH = "the janitor has no switch for it"
_NEVER_TOUCHED = {
    "AWS::EC2::Instance": "stopping it can lose data and its address",
    "AWS::AutoScaling::AutoScalingGroup": "scaling it in would terminate instances",
    types.DB_CLUSTER: "a stopped database starts itself again",
    types.DB_INSTANCE: "a stopped database starts itself again",
    "AWS::AppRunner::Service": _NO_SWITCH,
    "AWS::Batch::ComputeEnvironment": _NO_SWITCH,
    "AWS::EKS::Cluster": _NO_SWITCH,
    "AWS::Pipes::Pipe": _NO_SWITCH,
    "AWS::SageMaker::Endpoint": _NO_SWITCH,
    "AWS::StepFunctions::StateMachine": _NO_SWITCH,
}


@dataclass(frozen=True)
class Switchboard:
    # In the order of switching off.
    switches: tuple[Switch, ...]
    left_running: tuple[str, ...]


def switchboard(case: Case, parts: Sequence[Part]) -> Switchboard:
    providers, doubt = provider_paths(parts), _why_any_may_be_a_provider(case, parts)
    switches: list[Switch] = []
    left = [f"{p}: {_NEVER_TOUCHED[p.type]}" for p in parts if p.goes and p.type in _NEVER_TOUCHED]
    for part in (part for part in parts if part.type in _KINDS):
        kind = _KINDS[part.type]
        located = _locate(part, kind)
        if located is None:
            why: str | None = "its name could not be worked out"
        elif part.path in providers:
            why = "it serves a custom resource"
        else:
            why = _obstacle(part) or (doubt if kind is SwitchKind.FUNCTION else None)
        if located and not why:
            switches += _switches(part, kind, *located, parts)
        else:
            left.append(f"{part.path} ({kind}): {why}")
    order = list(SwitchKind)
    switches.sort(key=lambda switch: (order.index(switch.kind), switch.path))
    return Switchboard(tuple(switches), tuple(left))


def is_declared_off(resource_type: str, properties: Mapping[str, Any]) -> bool:
    if resource_type not in _KINDS:
        return False
    name, off = _DECLARED_OFF[_KINDS[resource_type]]
    return str(properties.get(name)).lower() == off


def _why_any_may_be_a_provider(case: Case, parts: Sequence[Part]) -> str | None:
    # Either can be so only after a waiver.
    if case.consumers or any(finding.code is Code.IN_USE for finding in case.findings):
        return "it may serve a custom resource of a stack that uses this one"
    if has_unknown_provider(parts):
        return "it may serve a custom resource whose provider is unknown"
    return None


def _obstacle(part: Part) -> str | None:
    if not part.goes:
        return "the deletion would retain it"
    # We call in the stack's own place, where that bus's name would mean another bus.
    bus = parse_arn(str(part.properties.get("EventBusName"))) or parse_arn(part.physical_id)
    if bus and bus.service == "events" and (bus.account, bus.region) != part.stack.place:
        return "its event bus is in another account or region"
    if part.properties.get("SchedulingStrategy") == "DAEMON":
        return "a daemon service has no task count"
    if part.properties.get("VolumeConfigurations"):
        return "stopping its tasks would delete their volumes"
    return None


def _locate(part: Part, kind: SwitchKind) -> tuple[str, str] | None:
    """Its name, and that of the bus, group or cluster that it is in."""
    if not part.physical_id:
        return None
    if kind not in _CONTAINERS:
        return part.physical_id, ""
    # An id is "name", "bus|name", or an ARN that ends in "kind/name" or "kind/container/name".
    within, _, name = _bare(part.physical_id).replace("|", "/").rpartition("/")
    container = within or known(part.properties.get(_CONTAINERS[kind], "default"))
    return (name, _bare(container)) if container else None


def _bare(name: str) -> str:
    return name.partition("/")[2] if name.startswith("arn:") else name


def _switches(
    part: Part, kind: SwitchKind, name: str, within: str, parts: Sequence[Part]
) -> Iterator[Switch]:
    needs: list[str] = []
    if kind is SwitchKind.SERVICE:
        # Found by the service's name, because a scalable target may be made outside the stack.
        scaling = Switch(SwitchKind.SCALING, part.path, name, within)
        needs = [scaling.label]
        yield scaling
    elif kind is SwitchKind.FUNCTION:
        # A mapping that polls for a throttled function uses up its records' retries.
        mappings = (p for p in parts if p.type == MAPPING)
        feeding = (p for p in mappings if name in words_in(p.properties.get("FunctionName")))
        needs = [Switch(SwitchKind.MAPPING, p.path, p.physical_id).label for p in feeding]
    declared_off = is_declared_off(part.type, part.properties)
    yield Switch(kind, part.path, name, within, tuple(needs), declared_off)
