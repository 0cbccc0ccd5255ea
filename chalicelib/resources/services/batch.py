from ..records import NO_SWITCH, ResourceType, stateless

TYPES = [
    ResourceType("AWS::Batch::ComputeEnvironment", stateless=True, left_running=NO_SWITCH),
    *stateless("Batch", "JobDefinition JobQueue SchedulingPolicy"),
]
