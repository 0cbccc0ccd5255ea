"""The deployments that declare something, listed apart from the many that have ended."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from ..model.stored import Stored
from ..table.documents import Documents
from ..table.rows import Delete, Key, Table, Write, rows_after
from .ledger import QUIET_AFTER, SILENT_AFTER, Ledger
from .only_pending import is_only_pending

_IN_FORCE = "DEPLOYMENT#ACTIVE"


@dataclass(frozen=True, kw_only=True)
class Listed(Stored):
    app_id: str
    deployment: str
    # Those in which it declares a stack.
    accounts: tuple[str, ...]
    # None of its copies is quiet before this, unless it publishes again.
    quiet_from: datetime
    only_pending: bool = False

    @property
    def name(self) -> str:
        return f"{self.app_id}/{self.deployment}"

    @property
    def position(self) -> str:
        return position_of(self)


_LISTED = Documents(Listed)


def position_of(deployment: Ledger | Listed) -> str:
    """Its sort key, here and among the ledgers."""
    return f"{deployment.app_id}#{deployment.deployment}"


def in_brief(ledger: Ledger) -> Listed | None:
    if not ledger.declared:
        return None
    latest = ledger.last_published.published_at
    oldest = min((c.last_published.published_at for c in ledger.live_copies), default=latest)
    quiet_from = oldest if oldest < latest - QUIET_AFTER else oldest + SILENT_AFTER
    return Listed(
        app_id=ledger.app_id,
        deployment=ledger.deployment,
        accounts=tuple(sorted({key.account for key in ledger.declared})),
        quiet_from=quiet_from,
        only_pending=is_only_pending(ledger),
    )


def relisting(ledger: Ledger) -> Write:
    """To be committed with the ledger."""
    key, listed = Key(_IN_FORCE, position_of(ledger)), in_brief(ledger)
    return _LISTED.overwrite(key, listed) if listed else Delete(key)


def listed_after(table: Table, app_id: str | None, after: str) -> Iterator[Listed]:
    return map(_LISTED.decode, rows_after(table, _IN_FORCE, after, f"{app_id}#" if app_id else ""))
