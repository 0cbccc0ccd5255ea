"""The audit trail. An entry is committed together with the change that it records."""

import uuid
from collections.abc import Iterator
from datetime import datetime

from ..model.audit import AuditEntry
from ..model.stack import key_of
from .documents import Documents
from .items import sortable
from .lookups import Backfill, in_batches
from .rows import ANY, LAST, MAX_WRITES_PER_COMMIT, Delete, Key, Put, Row, Table, stream
from .schema import FORMAT

AUDIT = "AUDIT"
# The stack's name, and then the entry's own sort key.
_BY_STACK = "AUDIT#STACK"
_LONGEST_STACK_NAME = 128
_ENTRIES = Documents(AuditEntry)


def audited(entry: AuditEntry, number: int = 0) -> list[Put]:
    """Number orders the entries of one moment."""
    key = Key(AUDIT, f"{sortable(entry.at)}#{number:06}#{uuid.uuid4().hex}")
    return [_ENTRIES.put(key, entry), *_listing(key, entry)]


def read_audit(
    table: Table,
    since: datetime | None = None,
    until: datetime | None = None,
    stack: str | None = None,
) -> Iterator[AuditEntry]:
    """The entries from since up to, and not including, until. Stack is an id or a name."""
    first, last = sortable(since) if since else "", sortable(until) if until else LAST
    if stack is not None and AUDIT_BY_STACK.is_finished(table):
        name = key_of(stack).name if stack.startswith("arn:") else stack
        entries = _of_stacks_named(table, name[:_LONGEST_STACK_NAME], first, last)
    else:
        entries = map(_ENTRIES.decode, stream(table, AUDIT, first, last))
    return (e for e in entries if stack is None or stack in (e.stack_id, e.stack_name))


def load_audit(table: Table) -> list[AuditEntry]:
    return list(read_audit(table))


def was_begun_by_an_older_release(table: Table) -> bool:
    return any(row.format < FORMAT for row in table.query(AUDIT, limit=1))


def removing_entries(table: Table, before: datetime, spare: int) -> Iterator[list[Delete]]:
    """One commit's worth at a time, with room to spare for so many other writes."""
    old = stream(table, AUDIT, last=sortable(before))
    for rows in in_batches(old, (MAX_WRITES_PER_COMMIT - spare) // 2):
        listed = [Delete(put.key) for row in rows for put in _listing_of(row)]
        yield [*(Delete(row.key, row.etag) for row in rows), *listed]


def _of_stacks_named(table: Table, name: str, first: str, last: str) -> Iterator[AuditEntry]:
    for rows in in_batches(stream(table, _BY_STACK, f"{name}#{first}", f"{name}#{last}")):
        keys = (Key(AUDIT, row.key.sort.partition("#")[2]) for row in rows)
        yield from _ENTRIES.get_many(table, keys)


def _listing(key: Key, entry: AuditEntry) -> list[Put]:
    name = entry.stack_name
    return [Put(Key(_BY_STACK, f"{name}#{key.sort}"), b"", ANY)] if name else []


def _listing_of(row: Row) -> list[Put]:
    return _listing(row.key, _ENTRIES.decode(row))


AUDIT_BY_STACK = Backfill(AUDIT, _listing_of, 1)
