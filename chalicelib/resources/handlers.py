"""Well-known custom resources that do nothing on Delete, and that no one type name gives away."""

from ..model.forecast import Part
from .types import is_custom

# The assertions of CDK's integ-tests. The rest of the name says what is called.
_ASSERTION = "Custom::DeployAssert@"
_CALLS = frozenset({"Create", "Update"})
_BESIDE_THE_CALLS = frozenset({"ServiceToken", "ServiceTimeout", "InstallLatestAwsSdk"})


def does_nothing_on_delete(part: Part) -> bool:
    return part.type.startswith(_ASSERTION) or _is_sdk_call_with_no_delete(part)


def _is_sdk_call_with_no_delete(part: Part) -> bool:
    """An AwsCustomResource takes any type name, but its properties are unmistakable."""
    names = part.properties.keys() - _BESIDE_THE_CALLS
    if not (is_custom(part.type) and names and names <= _CALLS):
        return False
    # A call is JSON text, or in early versions an object.
    calls = (str(part.properties[name]).replace("'", '"') for name in names)
    return all('"service":' in call and '"action":' in call for call in calls)
