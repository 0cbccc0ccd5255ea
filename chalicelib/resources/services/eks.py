from typing import Any

from ...model.forecast import Part
from ..records import NO_SWITCH, Calls, Probe, ResourceType


def _is_protected(call: Calls, part: Part) -> Any:
    return call("eks:DescribeCluster", name=part.physical_id)["cluster"].get("deletionProtection")


TYPES = [
    ResourceType(
        "AWS::EKS::Cluster",
        protection=Probe(
            _is_protected, ["eks:DescribeCluster"], not_found=["ResourceNotFoundException"]
        ),
        arn="eks:cluster/",
        left_running=NO_SWITCH,
    ),
]
