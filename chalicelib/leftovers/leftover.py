"""A leftover: a resource that a deletion retains, or of which it leaves a snapshot."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..model.case import Case
from ..model.digest import digest
from ..model.forecast import Fate
from ..model.stored import Stored


@dataclass(frozen=True, kw_only=True)
class Leftover(Stored):
    type: str
    # Of the resource itself, also where it is a snapshot that is left.
    physical_id: str | None
    account: str
    region: str
    # Of the root stack. The path leads from there.
    stack_id: str
    path: str
    fate: Fate
    emptied: bool = False

    @property
    def id(self) -> str:
        which = digest(self.path, self.physical_id, self.fate, self.emptied)
        return f"{self.stack_id}#{which}"


def leftovers_of(case: Case) -> list[Leftover]:
    """What its deletion leaves, if it is carried through."""
    return [
        Leftover(
            type=resource.type,
            physical_id=resource.physical_id,
            account=case.key.account,
            region=case.key.region,
            stack_id=case.stack_id,
            path=resource.path,
            fate=resource.fate,
            emptied=resource.emptied,
        )
        for resource in case.leftovers
    ]


def left_behind(cases: Iterable[Case], rows: Iterable[Leftover]) -> list[tuple[Case, Leftover]]:
    """A row is written before its deletion is sure to happen, so its case says whether it holds.

    A deletion that began under format 1 has no rows.
    """
    stored = {row.id: row for row in rows}
    ended = (case for case in cases if case.deletion_ended)
    return [(case, stored.get(each.id, each)) for case in ended for each in leftovers_of(case)]
