from ..records import NO_SWITCH, ResourceType

TYPES = [
    ResourceType(
        "AWS::SageMaker::Endpoint",
        stateless=True,
        left_running=NO_SWITCH,
        front_door=lambda _: True,
    ),
]
