from ...model.forecast import Part
from ...model.stack import Stack
from ..arns import thing_named
from ..records import ArnService, Calls, Probe, Properties, ResourceType, Things, stateless
from ..templates.resolve import known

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


def _document(properties: Properties, stack: Stack) -> Things:
    if name := known(properties.get("Name")):
        yield thing_named("AWS::SSM::Document", name, stack)


TYPES = [
    ResourceType("AWS::SSM::Association", stateless=True, reads=_document),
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
        "Document MaintenanceWindow MaintenanceWindowTarget MaintenanceWindowTask",
    ),
]
ARNS = [ArnService("ssm", _itself)]
