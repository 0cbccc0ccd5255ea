"""The audit trail. An entry is committed together with the change that it records."""

import uuid
from datetime import datetime

from ..model.audit import AuditEntry
from .documents import Documents
from .items import sortable
from .rows import LAST, Key, Put, Table

AUDIT = "AUDIT"
_ENTRIES = Documents(AuditEntry)


def audited(entry: AuditEntry, number: int = 0) -> Put:
    """Number orders the entries of one moment."""
    return _ENTRIES.put(Key(AUDIT, f"{sortable(entry.at)}#{number:06}#{uuid.uuid4().hex}"), entry)


def load_audit(
    table: Table, since: datetime | None = None, until: datetime | None = None
) -> list[AuditEntry]:
    """The entries from since up to, and not including, until."""
    rows = table.query(AUDIT, sortable(since) if since else "", sortable(until) if until else LAST)
    return [_ENTRIES.decode(row) for row in rows]
