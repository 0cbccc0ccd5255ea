from ...model.forecast import Part
from ..records import Calls, Probe, ResourceType, stateless


def _is_protected(call: Calls, part: Part) -> bool:
    action = "autoscaling:DescribeAutoScalingGroups"
    groups = call.paged(action, "AutoScalingGroups", AutoScalingGroupNames=[part.physical_id])
    return any(group.get("DeletionProtection", "none") != "none" for group in groups)


TYPES = [
    ResourceType(
        "AWS::AutoScaling::AutoScalingGroup",
        stateless=True,
        protection=Probe(_is_protected, ["autoscaling:DescribeAutoScalingGroups"]),
        left_running="scaling it in would terminate instances",
    ),
    *stateless(
        "AutoScaling", "LaunchConfiguration LifecycleHook ScalingPolicy ScheduledAction WarmPool"
    ),
]
