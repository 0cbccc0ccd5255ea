from ..records import ResourceType, stateless
from .rds import CLUSTER_PROTECTION

TYPES = [
    ResourceType(
        "AWS::Neptune::DBCluster",
        takes_snapshots=True,
        own_log_group="/aws/neptune/",
        protection=CLUSTER_PROTECTION,
        arn="rds:cluster:",
    ),
    *stateless("Neptune", "DBClusterParameterGroup DBInstance DBParameterGroup DBSubnetGroup"),
]
