"""Asking the services themselves about the resources in an orphan."""

from collections.abc import Iterable

from ..aws.member import Member
from ..model.forecast import Part, Probed
from ..parallel import Once
from ..resources import probes
from ..resources.arns import parse_arn
from ..resources.forecast import Forecast
from ..resources.types import STATELESS_WHEN_EMPTY


class Prober:
    """Serves the orphans of one account."""

    def __init__(self, reader: Member) -> None:
        self._reader = reader
        # Most of an account's orphans share a service role.
        self._is_missing = Once(self._check_missing)

    def probe(self, forecast: Forecast) -> Probed:
        root = forecast.tree.root
        call = self._reader.at(root.region)

        def answers(ask: dict[str, probes.Question], parts: Iterable[Part]) -> dict[str, bool]:
            return {
                part.path: probes.ask(ask[part.type], call, part.physical_id)
                for part in parts
                if part.type in ask and part.physical_id
            }

        maybe_empty = [part for part in forecast.going if part.type in STATELESS_WHEN_EMPTY]
        contents = answers(probes.CONTENTS, [*maybe_empty, *forecast.needing_to_be_empty])
        needed = filter(None, (root.role_arn, *forecast.providers.values()))
        return Probed(
            protection=answers(probes.PROTECTION, forecast.parts),
            filled=frozenset(path for path, filled in contents.items() if filled),
            missing=frozenset(text for text in needed if self._is_missing((root.region, text))),
        )

    def _check_missing(self, needed: tuple[str, str]) -> bool:
        region, text = needed
        arn = parse_arn(text)
        if not arn or arn.account != self._reader.account:
            return False
        return not probes.exists(self._reader.at(arn.region or region), arn, text)
