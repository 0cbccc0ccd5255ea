"""`shared-resource`, for the role with which API Gateway writes a whole region's logs."""

from collections.abc import Iterator

from ...model.finding import Code, Finding, finding
from ...model.text import listed
from ...references.names import things_of
from ...resources import types
from ...resources.arns import things_in
from ...resources.forecast import Forecast


def api_gateway_role(forecast: Forecast) -> Iterator[Finding]:
    # Deleting the account resource leaves the setting alone. The harm is in deleting its role.
    named = {
        thing
        for part in forecast.parts
        if part.type == types.API_ACCOUNT
        for thing in things_in(str(part.properties.get("CloudWatchRoleArn")), part.stack)
    }
    roles = [p for p in forecast.going if p.type == types.ROLE and things_of(p) & named]
    if roles:
        yield finding(
            Code.SHARED_RESOURCE,
            f"{listed(roles)} was set as the role with which API Gateway writes the logs of every "
            f"API in {forecast.tree.root.place}. "
            "Give it DeletionPolicy Retain, or set another role there and waive this.",
            (role.path for role in roles),
        )
