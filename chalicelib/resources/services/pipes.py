from ..records import NO_SWITCH, ResourceType

TYPES = [
    ResourceType("AWS::Pipes::Pipe", stateless=True, left_running=NO_SWITCH),
]
