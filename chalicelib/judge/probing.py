"""Asking the services themselves about the resources in an orphan."""

from collections.abc import Callable, Iterable
from typing import Any

from ..aws.member import Member
from ..model.forecast import Part, Probed
from ..parallel import Once
from ..resources import probes
from ..resources.arns import parse_arn
from ..resources.forecast import Forecast
from ..resources.records import Probe, ResourceType
from ..resources.types import arn_service, type_of

_Pick = Callable[[ResourceType], Probe[Part, Any] | None]


class Prober:
    """Serves the orphans of one account."""

    def __init__(self, reader: Member) -> None:
        self._reader = reader
        # Most of an account's orphans share a service role.
        self._is_missing = Once(self._check_missing)

    def probe(self, forecast: Forecast) -> Probed:
        root = forecast.tree.root
        call = self._reader.at(root.region)

        def answers(pick: _Pick, parts: Iterable[Part]) -> dict[str, bool]:
            """A resource that is not there has no protection and no contents."""
            return {
                part.path: bool(probes.ask(probe, call, part))
                for part in parts
                if part.physical_id and (probe := pick(type_of(part.type)))
            }

        maybe_empty = [part for part in forecast.going if type_of(part.type).data_if_filled]
        contents = answers(lambda r: r.contents, [*maybe_empty, *forecast.needing_to_be_empty])
        needed = filter(None, (root.role_arn, *forecast.providers.values()))
        return Probed(
            protection=answers(lambda r: r.protection, forecast.parts),
            filled=frozenset(path for path, filled in contents.items() if filled),
            missing=frozenset(text for text in needed if self._is_missing((root.region, text))),
        )

    def _check_missing(self, needed: tuple[str, str]) -> bool:
        region, text = needed
        arn = parse_arn(text)
        if not arn or arn.account != self._reader.account:
            return False
        exists, call = arn_service(arn.service).exists, self._reader.at(arn.region or region)
        return exists is not None and not probes.ask(exists, call, text)
