from ..records import ResourceType

TYPES = [
    ResourceType("AWS::GlobalAccelerator::Accelerator", front_door=lambda _: True),
]
