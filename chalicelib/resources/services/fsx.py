from ..records import ResourceType

TYPES = [
    ResourceType("AWS::FSx::Volume", can_be_backed_up=True),
    ResourceType("AWS::FSx::FileSystem", can_be_backed_up=True),
]
