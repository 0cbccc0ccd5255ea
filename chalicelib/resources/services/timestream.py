from ..records import ResourceType

TYPES = [
    ResourceType("AWS::Timestream::Table", can_be_backed_up=True),
]
