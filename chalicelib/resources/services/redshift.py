from ..records import ResourceType, stateless
from .rds import connections

TYPES = [
    ResourceType(
        "AWS::Redshift::Cluster",
        takes_snapshots=True,
        metrics=[connections("Redshift cluster", "AWS/Redshift", "ClusterIdentifier")],
        can_be_backed_up=True,
    ),
    *stateless("Redshift", "ClusterParameterGroup ClusterSubnetGroup"),
]
