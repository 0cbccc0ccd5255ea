from ..records import ResourceType

TYPES = [
    ResourceType("AWS::DSQL::Cluster", can_be_backed_up=True),
]
