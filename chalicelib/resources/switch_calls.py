"""Reading how a switch stands, with the read role. switching.py makes the changes."""

from collections.abc import Callable

from ..aws.gateway import Caller, paged
from ..errors import AwsError
from .switches import SCALING_ACTIVITIES, UNRESERVED, Reading, Switch, SwitchKind, scaling_value

_NOT_FOUND = frozenset({"ResourceNotFoundException", "ClusterNotFoundException"})
_MAPPING_STATES = {
    "Enabled": "ENABLED",
    "Enabling": "ENABLED",
    "Disabled": "DISABLED",
    "Disabling": "DISABLED",
}
ECS_TASK_COUNT = {"ServiceNamespace": "ecs", "ScalableDimension": "ecs:service:DesiredCount"}


def read_switch(call: Caller, switch: Switch) -> Reading | None:
    """None when the service itself says that there is no such thing. Raises AwsError."""
    try:
        return _READERS[switch.kind](call, switch)
    except AwsError as error:
        if error.code in _NOT_FOUND:
            return None
        raise


def scalable_id(switch: Switch) -> str:
    return f"service/{switch.within}/{switch.name}"


def _rule(call: Caller, switch: Switch) -> Reading:
    rule = call("events:DescribeRule", Name=switch.name, EventBusName=switch.within)
    manager = rule.get("ManagedBy")
    return Reading(rule["State"], rule, f"{manager} manages it" if manager else None)


def _schedule(call: Caller, switch: Switch) -> Reading:
    schedule = call("scheduler:GetSchedule", Name=switch.name, GroupName=switch.within)
    once = schedule["ScheduleExpression"].startswith("at(")
    dated = once or schedule.get("StartDate") or schedule.get("EndDate")
    obstacle = "it has a date, which Scheduler may refuse to take back once it has passed"
    return Reading(schedule["State"], schedule, obstacle if dated else None)


def _mapping(call: Caller, switch: Switch) -> Reading | None:
    action = "lambda:GetEventSourceMapping"
    state = call(action, UUID=switch.name)["State"]
    if state == "Deleting":
        return None
    if state not in _MAPPING_STATES:
        raise AwsError(action, state, "it does not say whether the mapping is enabled")
    return Reading(_MAPPING_STATES[state])


def _function(call: Caller, switch: Switch) -> Reading:
    reply = call("lambda:GetFunctionConcurrency", FunctionName=switch.name)
    return Reading(str(reply.get("ReservedConcurrentExecutions", UNRESERVED)))


def _scaling(call: Caller, switch: Switch) -> Reading | None:
    action, ids = "application-autoscaling:DescribeScalableTargets", [scalable_id(switch)]
    for target in paged(call, action, "ScalableTargets", ResourceIds=ids, **ECS_TASK_COUNT):
        if (service := _service(call, switch)) is None:
            return None  # A target that has outlived its service has nothing to scale.
        state, tasks = target.get("SuspendedState", {}), int(service.value)
        held = tuple(name for name in SCALING_ACTIVITIES if state.get(f"{name}Suspended"))
        in_bounds = target.get("MinCapacity", tasks) <= tasks <= target.get("MaxCapacity", tasks)
        obstacle = "the task count is outside its bounds, so holding it would change that count"
        return Reading(scaling_value(held), obstacle=None if in_bounds else obstacle)
    return None


def _service(call: Caller, switch: Switch) -> Reading | None:
    action = "ecs:DescribeServices"
    reply = call(action, cluster=switch.within, services=[switch.name])
    for service in reply.get("services", ()):
        return Reading(str(service["desiredCount"])) if service["status"] == "ACTIVE" else None
    reasons = [failure.get("reason") for failure in reply.get("failures", ())]
    if reasons != ["MISSING"]:
        raise AwsError(action, "Unanswered", f"{switch.name} was not described: {reasons}")
    return None


_READERS: dict[SwitchKind, Callable[[Caller, Switch], Reading | None]] = {
    SwitchKind.RULE: _rule,
    SwitchKind.SCHEDULE: _schedule,
    SwitchKind.MAPPING: _mapping,
    SwitchKind.FUNCTION: _function,
    SwitchKind.SCALING: _scaling,
    SwitchKind.SERVICE: _service,
}
