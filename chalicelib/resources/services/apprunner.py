from ..records import NO_SWITCH, ResourceType, stateless

TYPES = [
    ResourceType(
        "AWS::AppRunner::Service", stateless=True, left_running=NO_SWITCH, front_door=lambda _: True
    ),
    *stateless("AppRunner", "AutoScalingConfiguration ObservabilityConfiguration VpcConnector"),
]
