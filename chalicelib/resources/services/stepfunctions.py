from ...model.forecast import Part
from ..arns import qualifier_of
from ..records import (
    NO_SWITCH,
    ArnService,
    Calls,
    Metrics,
    Probe,
    ResourceType,
    dimension,
    start_matching,
    stateless,
)


def _is_running(call: Calls, part: Part) -> bool:
    running = {"stateMachineArn": part.physical_id, "statusFilter": "RUNNING", "maxResults": 1}
    return any(True for _ in call.paged("states:ListExecutions", "executions", **running))


# An express machine's executions cannot be listed, and end within five minutes.
_RUNNING = Probe(
    _is_running,
    ["states:ListExecutions"],
    ["StateMachineDoesNotExist", "StateMachineTypeNotSupported"],
)


TYPES = [
    ResourceType(
        "AWS::StepFunctions::StateMachine",
        stateless=True,
        can_provide=True,
        left_running=NO_SWITCH,
        data_if_filled="If an execution is running",
        contents=_RUNNING,
        metrics=[
            Metrics(
                "State machine",
                "AWS/States",
                {"ExecutionsStarted": "execution"},
                dimension("StateMachineArn"),
            )
        ],
    ),
    ResourceType("AWS::StepFunctions::StateMachineAlias", stateless=True, things=qualifier_of),
    ResourceType(
        "AWS::StepFunctions::StateMachineVersion",
        stateless=True,
        things=qualifier_of,
        is_passive=True,
    ),
    *stateless("StepFunctions", "Activity"),
]
ARNS = [
    ArnService(
        "states", start_matching(r"stateMachine:[^:]+"), qualified=r"stateMachine:[^:/]+:[\w-]+"
    )
]
