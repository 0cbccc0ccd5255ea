from ..records import NO_SWITCH, ResourceType, stateless

TYPES = [
    ResourceType("AWS::AppRunner::Service", stateless=True, left_running=NO_SWITCH),
    *stateless("AppRunner", "AutoScalingConfiguration ObservabilityConfiguration VpcConnector"),
]
