from ..records import ResourceType, stateless
from .rds import CLUSTER_PROTECTION

TYPES = [
    ResourceType(
        "AWS::DocDB::DBCluster",
        takes_snapshots=True,
        own_log_group="/aws/docdb/",
        protection=CLUSTER_PROTECTION,
        arn="rds:cluster:",
    ),
    *stateless("DocDB", "DBClusterParameterGroup DBInstance DBSubnetGroup"),
]
