"""Joining the work of two indexers that read the same region at once."""

from collections.abc import Mapping

from ..model.digest import digest
from .index import IndexEntry

Entries = Mapping[str, IndexEntry]


def merged(base: Entries, ours: Entries, theirs: Entries) -> dict[str, IndexEntry]:
    """Theirs, with the changes that we made to base. No reference that either found is lost."""
    chosen = {i: _choose(base.get(i), ours.get(i), theirs.get(i)) for i in {**theirs, **ours}}
    return {stack_id: entry for stack_id, entry in chosen.items() if entry}


def _choose(
    base: IndexEntry | None, ours: IndexEntry | None, theirs: IndexEntry | None
) -> IndexEntry | None:
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    if ours is None or theirs is None:
        return ours or theirs
    # Either may be the newer. No stack has this fingerprint, so the template will be read again.
    references = tuple(sorted({*ours.references, *theirs.references}))
    return IndexEntry(
        stack_id=ours.stack_id,
        fingerprint=digest(ours.fingerprint, theirs.fingerprint, references),
        references=references,
        unresolved=tuple(sorted({*ours.unresolved, *theirs.unresolved})),
    )
