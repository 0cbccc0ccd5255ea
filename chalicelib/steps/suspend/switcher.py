"""The only module that switches things off and on. Its calls are made with the suspend role."""

from typing import Any, assert_never

from ...aws.cloud import Cloud
from ...cases.journal import Change
from ...model.stack import Place
from ...resources.switch_calls import ECS_TASK_COUNT, scalable_id
from ...resources.switches import SCALING_ACTIVITIES, UNRESERVED, Reading, SwitchKind

SUSPEND_ROLE = "cdk-janitor-suspend"

_RULE_FIELDS = ("Description", "EventPattern", "RoleArn", "ScheduleExpression")
# Whatever else GetSchedule returns is written back, because UpdateSchedule resets what it lacks.
_NOT_PART_OF_A_SCHEDULE = ("Arn", "CreationDate", "LastModificationDate", "ResponseMetadata")


class Switcher:
    def __init__(self, cloud: Cloud, place: Place) -> None:
        self._member = cloud.member(place.account, SUSPEND_ROLE)
        self._call = self._member.at(place.region)

    def sign_in(self) -> None:
        self._member.sign_in()

    def set(self, change: Change, value: str, latest: Reading) -> None:
        """Give the change's switch a value, and leave all else as the latest reading has it."""
        call, switch = self._call, change.switch
        match switch.kind:
            case SwitchKind.RULE:
                self._set_rule(change, value, latest)
            case SwitchKind.SCHEDULE:
                whole = latest.definition.items()
                fields = {name: item for name, item in whole if name not in _NOT_PART_OF_A_SCHEDULE}
                call("scheduler:UpdateSchedule", **fields | {"State": value})
            case SwitchKind.MAPPING:
                enabled = value != SwitchKind.MAPPING.off
                call("lambda:UpdateEventSourceMapping", UUID=switch.name, Enabled=enabled)
            case SwitchKind.FUNCTION if value == UNRESERVED:
                call("lambda:DeleteFunctionConcurrency", FunctionName=switch.name)
            case SwitchKind.FUNCTION:
                limit = {"ReservedConcurrentExecutions": int(value)}
                call("lambda:PutFunctionConcurrency", FunctionName=switch.name, **limit)
            case SwitchKind.SCALING:
                call(
                    "application-autoscaling:RegisterScalableTarget",
                    ResourceId=scalable_id(switch),
                    SuspendedState={f"{n}Suspended": n in value for n in SCALING_ACTIVITIES},
                    **ECS_TASK_COUNT,
                )
            case SwitchKind.SERVICE:
                service = {"cluster": switch.within, "service": switch.name}
                call("ecs:UpdateService", **service, desiredCount=int(value))
            case _:
                assert_never(switch.kind)

    def _set_rule(self, change: Change, value: str, latest: Reading) -> None:
        rule: dict[str, Any] = {"Name": change.switch.name, "EventBusName": change.switch.within}
        if change.before != "ENABLED":
            # Only PutRule can bring back the state that also matches read-only CloudTrail events.
            # Using it in both directions shows that we may, before anything depends on that.
            rule |= {n: latest.definition[n] for n in _RULE_FIELDS if latest.definition.get(n)}
            self._call("events:PutRule", **rule, State=value)
        elif value == SwitchKind.RULE.off:
            self._call("events:DisableRule", **rule)
        else:
            self._call("events:EnableRule", **rule)
