from collections.abc import Iterator

from ...model.forecast import Obstacle, Part
from ..obstacles import foreign, ids
from ..records import (
    AMAZON,
    LABEL,
    REGION,
    Address,
    Calls,
    Metrics,
    Obstacles,
    Probe,
    ResourceType,
    dimension,
    stateless,
)

_HOST = rf"[a-z0-9]{{12}}\.{REGION}\.(?:rds|docdb|neptune){AMAZON}"
_RESTARTS = "a stopped database starts itself again"


def _instance_is_protected(call: Calls, part: Part) -> bool:
    found = call("rds:DescribeDBInstances", DBInstanceIdentifier=part.physical_id)["DBInstances"]
    return any(instance.get("DeletionProtection") for instance in found)


def _cluster_is_protected(call: Calls, part: Part) -> bool:
    found = call("rds:DescribeDBClusters", DBClusterIdentifier=part.physical_id)["DBClusters"]
    return any(cluster.get("DeletionProtection") for cluster in found)


# RDS answers for DocumentDB and Neptune too.
CLUSTER_PROTECTION = Probe(
    _cluster_is_protected, ["rds:DescribeDBClusters"], not_found=["DBClusterNotFoundFault"]
)


def _members(call: Calls, part: Part) -> Iterator[Obstacle]:
    found = call("rds:DescribeDBClusters", DBClusterIdentifier=part.physical_id)["DBClusters"]
    members = (
        m["DBInstanceIdentifier"] for each in found for m in each.get("DBClusterMembers", ())
    )
    own = ids(part, *(f"AWS::{service}::DBInstance" for service in ("RDS", "DocDB", "Neptune")))
    return foreign("instance", members, (name.lower() for name in own))


def connections(title: str, namespace: str, key: str) -> Metrics:
    name = dimension(key, lambda part: part.physical_id.lower())
    return Metrics(
        title, namespace, {"DatabaseConnections": "connection"}, name, statistic="Maximum"
    )


CLUSTER_MEMBERS = Obstacles(
    "Instances", Probe(_members, ["rds:DescribeDBClusters"], ["DBClusterNotFoundFault"])
)


TYPES = [
    ResourceType(
        "AWS::RDS::DBCluster",
        takes_snapshots=True,
        snapshot_by_default=True,
        own_log_group="/aws/rds/cluster/",
        protection=CLUSTER_PROTECTION,
        arn="rds:cluster:",
        named_by=["dbcluster"],
        addresses=[Address(rf"{LABEL}\.cluster-(?:ro-)?{_HOST}")],
        left_running=_RESTARTS,
        obstacles=[CLUSTER_MEMBERS],
        metrics=[connections("RDS cluster", "AWS/RDS", "DBClusterIdentifier")],
        can_be_backed_up=True,
    ),
    ResourceType(
        "AWS::RDS::DBInstance",
        takes_snapshots=True,
        snapshot_by_default=True,
        cluster_property="DBClusterIdentifier",
        own_log_group="/aws/rds/instance/",
        protection=Probe(
            _instance_is_protected,
            ["rds:DescribeDBInstances"],
            not_found=["DBInstanceNotFound", "DBInstanceNotFoundFault"],
        ),
        arn="rds:db:",
        named_by=["dbinstance"],
        addresses=[Address(rf"{LABEL}\.{_HOST}")],
        left_running=_RESTARTS,
        metrics=[connections("RDS instance", "AWS/RDS", "DBInstanceIdentifier")],
        can_be_backed_up=True,
    ),
    ResourceType(
        "AWS::RDS::DBSubnetGroup", stateless=True, arn="rds:subgrp:", named_by=["dbsubnetgroup"]
    ),
    *stateless(
        "RDS",
        """DBClusterParameterGroup DBParameterGroup DBProxy DBProxyEndpoint DBProxyTargetGroup
        EventSubscription OptionGroup""",
    ),
]
