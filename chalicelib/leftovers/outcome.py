"""What a deletion comes to over all its tries, though each try sees only what is still there."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from ..model.forecast import Fate, ResourceFate
from ..model.stack import LiveResource
from ..resources.forecast import Forecast


def abandoning(forecast: Forecast, retain: Collection[str]) -> Forecast:
    """With what `retry --retain` names as retained. Only a failed deletion can be told that."""
    if not retain or forecast.tree.root.status != "DELETE_FAILED":
        return forecast
    parts = (
        replace(part, fate=Fate.RETAINED) if part.path.partition("/")[0] in retain else part
        for part in forecast.parts
    )
    return replace(forecast, parts=tuple(parts))


def with_skipped(
    fates: Iterable[ResourceFate], resources: Iterable[LiveResource]
) -> tuple[ResourceFate, ...]:
    """With those of the root's resources as retained that CloudFormation says it passed over."""
    skipped = {resource.logical_id for resource in resources if resource.status == "DELETE_SKIPPED"}
    return tuple(replace(f, fate=Fate.RETAINED) if f.path in skipped else f for f in fates)


def over_all_tries(*forecasts: Iterable[ResourceFate]) -> tuple[ResourceFate, ...]:
    """The oldest comes first. For each resource, the latest that still saw it decides."""
    return tuple({fate.path: fate for forecast in forecasts for fate in forecast}.values())
