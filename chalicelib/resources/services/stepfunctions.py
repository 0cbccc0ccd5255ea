from ..arns import qualifier_of
from ..records import NO_SWITCH, ArnService, ResourceType, start_matching, stateless

TYPES = [
    ResourceType(
        "AWS::StepFunctions::StateMachine",
        stateless=True,
        arn="states:stateMachine:",
        can_provide=True,
        left_running=NO_SWITCH,
    ),
    ResourceType("AWS::StepFunctions::StateMachineAlias", stateless=True, things=qualifier_of),
    ResourceType("AWS::StepFunctions::StateMachineVersion", stateless=True, things=qualifier_of),
    *stateless("StepFunctions", "Activity"),
]
ARNS = [
    ArnService(
        "states", start_matching(r"stateMachine:[^:]+"), qualified=r"stateMachine:[^:/]+:[\w-]+"
    )
]
