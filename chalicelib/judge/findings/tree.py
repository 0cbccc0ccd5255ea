"""Every check that looks inside a stack."""

from collections.abc import Iterable

from ...model.finding import Finding
from ...model.forecast import Probed
from ...references.index import Dependent, IndexEntry
from ...resources.forecast import Forecast
from .cannot_delete import cannot_delete
from .dependents import needed_by_others
from .losses import data_loss, leftovers, log_loss
from .not_checked import not_checked
from .protected_resources import protected_resources
from .shared_resource import shared_resource


def tree_findings(
    forecast: Forecast,
    probed: Probed,
    dependents: Iterable[Dependent],
    unresolved: Iterable[IndexEntry],
    left_by_others: Iterable[IndexEntry],
) -> tuple[Finding, ...]:
    return (
        *protected_resources(forecast, probed),
        *needed_by_others(dependents),
        *shared_resource(forecast, left_by_others),
        *cannot_delete(forecast, probed),
        *data_loss(forecast, probed),
        *log_loss(forecast),
        *leftovers(forecast),
        *not_checked(forecast, unresolved),
    )
