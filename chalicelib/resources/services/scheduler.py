from ..records import Calls, Probe, ResourceType, SwitchKind
from ..switches import Reading, Switch

# Whatever else GetSchedule returns is written back, because UpdateSchedule resets what it lacks.
_NOT_PART_OF_IT = ("Arn", "CreationDate", "LastModificationDate", "ResponseMetadata")


def _read(call: Calls, switch: Switch) -> Reading:
    schedule = call("scheduler:GetSchedule", Name=switch.name, GroupName=switch.within)
    once = schedule["ScheduleExpression"].startswith("at(")
    dated = once or schedule.get("StartDate") or schedule.get("EndDate")
    obstacle = "it has a date, which Scheduler may refuse to take back once it has passed"
    return Reading(schedule["State"], schedule, obstacle if dated else None)


def _write(call: Calls, _switch: Switch, value: str, _before: str, latest: Reading) -> None:
    fields = {name: item for name, item in latest.definition.items() if name not in _NOT_PART_OF_IT}
    call("scheduler:UpdateSchedule", **fields | {"State": value})


_SCHEDULE = SwitchKind(
    "schedule",
    order=20,
    off="DISABLED",
    read=Probe(_read, ["scheduler:GetSchedule"], not_found=["ResourceNotFoundException"]),
    write=_write,
    actions=["scheduler:UpdateSchedule"],
    passes_role_to="scheduler.amazonaws.com",
    declared_off=("State", "disabled"),
    container="GroupName",
    manual=("Scheduler schedule", "Disabled", "Its runs"),
)

TYPES = [
    ResourceType("AWS::Scheduler::Schedule", stateless=True, switch=_SCHEDULE),
]
