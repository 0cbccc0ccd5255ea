from collections.abc import Iterator
from typing import Any

from ...model.forecast import Obstacle, Part
from ..obstacles import foreign, names
from ..records import NO_SWITCH, Calls, Obstacles, Probe, ResourceType
from .autoscaling import DATA_DISKS


def _is_protected(call: Calls, part: Part) -> Any:
    return call("eks:DescribeCluster", name=part.physical_id)["cluster"].get("deletionProtection")


def _compute(call: Calls, part: Part) -> Iterator[Obstacle]:
    own = names(
        part, "AWS::EKS::Nodegroup", "AWS::EKS::FargateProfile", "Custom::AWSCDK-EKS-FargateProfile"
    )
    for noun, action, key in (
        ("node group", "eks:ListNodegroups", "nodegroups"),
        ("Fargate profile", "eks:ListFargateProfiles", "fargateProfileNames"),
    ):
        yield from foreign(noun, call.paged(action, key, clusterName=part.physical_id), own)


TYPES = [
    ResourceType("AWS::EKS::Nodegroup", stateless=True, data_if=DATA_DISKS),
    ResourceType(
        "AWS::EKS::Cluster",
        protection=Probe(
            _is_protected, ["eks:DescribeCluster"], not_found=["ResourceNotFoundException"]
        ),
        arn="eks:cluster/",
        left_running=NO_SWITCH,
        obstacles=[
            Obstacles(
                "Node groups and Fargate profiles",
                Probe(
                    _compute,
                    ["eks:ListFargateProfiles", "eks:ListNodegroups"],
                    ["ResourceNotFoundException"],
                ),
            )
        ],
        front_door=lambda _: True,
    ),
]
