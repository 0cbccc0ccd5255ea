from ..records import ResourceType

TYPES = [
    ResourceType("AWS::VpcLattice::Service", front_door=lambda _: True),
]
