from ...model.forecast import Part
from ..records import ArnService, Calls, Probe, ResourceType, stateless

# How CloudFormation names its sessions of a service role.
_CLOUDFORMATION_SESSION = "/AWSCloudFormation"


def _was_written(call: Calls, part: Part) -> bool:
    """Its value is in the template, unless someone other than CloudFormation wrote it since."""
    named = [{"Key": "Name", "Option": "Equals", "Values": [part.physical_id]}]
    found = call.paged(
        "ssm:DescribeParameters", "Parameters", ParameterFilters=named, MaxResults=50
    )
    writers = (each.get("LastModifiedUser", "") for each in found if each.get("Version") != 1)
    return any(not writer.endswith(_CLOUDFORMATION_SESSION) for writer in writers)


def _itself(resource: str) -> str:
    return resource.replace("parameter//", "parameter/").partition(":")[0]


TYPES = [
    ResourceType(
        "AWS::SSM::Parameter",
        data_if_filled=(
            "If its latest version is not its first, and was not written by a CloudFormation "
            "service role"
        ),
        contents=Probe(_was_written, ["ssm:DescribeParameters"]),
        named_by=["parameter", "valuefrom"],
        is_passive=True,
    ),
    *stateless(
        "SSM",
        "Association Document MaintenanceWindow MaintenanceWindowTarget MaintenanceWindowTask",
    ),
]
ARNS = [ArnService("ssm", _itself)]
