"""`protected`, for deletion protection on a resource in the tree."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...model.finding import Code, Finding, finding
from ...model.forecast import Part, Probed
from ...model.text import listed
from ...resources.forecast import Forecast
from ...resources.templates.parse import mapping
from ...resources.templates.resolve import as_list, strings
from ...resources.types import PROTECTION_PROPERTIES


def protected_resources(forecast: Forecast, probed: Probed) -> Iterator[Finding]:
    parts = [part for part in forecast.parts if _is_protected(part, probed)]
    if parts:
        yield finding(
            Code.PROTECTED,
            f"Deletion protection is on for {listed(parts)}. "
            "The janitor never lifts it: turn it off if the stack should go.",
            (part.path for part in parts),
        )


def _is_protected(part: Part, probed: Probed) -> bool:
    # A global table's replicas are protected one by one, and only this region's was asked about.
    replicas = map(mapping, as_list(part.properties.get("Replicas")))
    if any(_asks_for_protection(r) for r in replicas if r.get("Region") != part.stack.region):
        return True
    return probed.protection.get(part.path, _asks_for_protection(part.properties))


def _asks_for_protection(properties: Mapping[str, Any]) -> bool:
    settings = [properties.get(name) for name in PROTECTION_PROPERTIES]
    return any(
        text.lower() in {"true", "yes", "on", "active", "enabled"} for _, text in strings(settings)
    )
