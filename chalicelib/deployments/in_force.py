"""Questions about the deployments in force."""

from dataclasses import dataclass
from datetime import datetime

from ..table.rows import Table
from .ledger import QuietCopy, quiet_among
from .store import all_ledgers


@dataclass(frozen=True)
class Census:
    in_force: int
    ever_published: bool
    quiet: tuple[QuietCopy, ...]


def take_census(table: Table, now: datetime) -> Census:
    ledgers = all_ledgers(table)
    in_force = sum(bool(ledger.declared) for ledger in ledgers)
    return Census(in_force, bool(ledgers), quiet_among(ledgers, now))
