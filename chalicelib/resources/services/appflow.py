from ...model.forecast import Part
from ..records import DataIf, Links, ResourceType
from ..templates.resolve import strings


def _pulls_changes(flow: Part, _: Links) -> bool:
    """It remembers how far it has got."""
    return any(
        key == "DataPullMode" and text != "Complete" for key, text in strings(flow.properties)
    )


def _was_authorized(profile: Part, _: Links) -> bool:
    """The code works once, and the tokens that it bought are kept in the profile."""
    return any(key == "AuthCode" for key, _ in strings(profile.properties))


TYPES = [
    ResourceType(
        "AWS::AppFlow::ConnectorProfile",
        stateless=True,
        data_if=DataIf("If a person authorized it with an OAuth code", _was_authorized),
    ),
    ResourceType(
        "AWS::AppFlow::Flow",
        stateless=True,
        data_if=DataIf("If it pulls only what has changed", _pulls_changes),
    ),
]
