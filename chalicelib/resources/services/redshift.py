from ..records import ResourceType, stateless

TYPES = [
    ResourceType("AWS::Redshift::Cluster", takes_snapshots=True),
    *stateless("Redshift", "ClusterParameterGroup ClusterSubnetGroup"),
]
