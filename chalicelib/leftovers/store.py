"""One row for each leftover. No row is ever changed, and `left_behind` says which of them hold."""

from ..model.case import Case
from ..table.documents import Documents
from ..table.rows import LAST, Delete, Key, Table, commit_in_batches
from .leftover import Leftover, leftovers_of

_PARTITION = "LEFTOVER"
_LEFTOVERS = Documents(Leftover)


def load_leftovers(table: Table, stack_id: str = "") -> list[Leftover]:
    return _LEFTOVERS.query(table, _PARTITION, stack_id)


def add_leftovers(table: Table, case: Case) -> None:
    """Call this before the commit that begins the deletion: they may not fit into it."""
    if leftovers := leftovers_of(case):
        stored = {row.id for row in load_leftovers(table, case.stack_id)}
        new = (leftover for leftover in leftovers if leftover.id not in stored)
        commit_in_batches(table, [_LEFTOVERS.overwrite(Key(_PARTITION, n.id), n) for n in new])


def removing_leftovers(table: Table, stack_id: str) -> list[Delete]:
    rows = table.query(_PARTITION, f"{stack_id}#", f"{stack_id}#{LAST}")
    return [Delete(row.key, row.etag) for row in rows]
