from collections.abc import Iterator

from ...model.forecast import Obstacle, Part
from ..obstacles import foreign, ids
from ..records import Calls, Metrics, Obstacles, Probe, ResourceType, Serving, dimension


def _ways_in(call: Calls, part: Part) -> Iterator[Obstacle]:
    for noun, action, key in (
        ("mount target", "elasticfilesystem:DescribeMountTargets", "MountTargets[].MountTargetId"),
        ("access point", "elasticfilesystem:DescribeAccessPoints", "AccessPoints[].AccessPointId"),
    ):
        yield from foreign(noun, call.paged(action, key, FileSystemId=part.physical_id), ids(part))


TYPES = [
    ResourceType("AWS::EFS::MountTarget", stateless=True, serves=Serving("FileSystemId")),
    ResourceType("AWS::EFS::AccessPoint", stateless=True, id_prefix="fsap"),
    ResourceType(
        "AWS::EFS::FileSystem",
        id_prefix="fs",
        obstacles=[
            Obstacles(
                "Mount targets and access points",
                Probe(
                    _ways_in,
                    [
                        "elasticfilesystem:DescribeAccessPoints",
                        "elasticfilesystem:DescribeMountTargets",
                    ],
                    ["FileSystemNotFound"],
                ),
            )
        ],
        metrics=[
            Metrics(
                "EFS file system",
                "AWS/EFS",
                {"DataReadIOBytes": "byte", "DataWriteIOBytes": "byte"},
                dimension("FileSystemId"),
            )
        ],
        can_be_backed_up=True,
    ),
]
