"""The policy, the pauses and the daily counters."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from ..decide.brakes import Allowance, Brakes
from ..decide.freshness import is_fresh
from ..decide.policy_file import parse_policy
from ..model.controls import AuditEntry, Pauses, PolicyText
from ..model.policy import Policy
from .audit import audited
from .coverage import load_reads
from .documents import Documents
from .table import Check, Count, Key, Table

_POLICY = Key("CONTROL", "policy")
_PAUSES = Key("CONTROL", "pauses")
_POLICY_TEXTS = Documents(PolicyText)
_PAUSE_LISTS = Documents(Pauses)


@dataclass(frozen=True)
class Controls:
    policy_text: PolicyText | None
    pauses: Pauses

    @property
    def policy(self) -> Policy:
        return parse_policy(self.policy_text.text) if self.policy_text else Policy()

    @property
    def unchanged(self) -> tuple[Check, ...]:
        """Conditions that fail a commit if the policy or a pause has changed since this read."""
        policy_etag = self.policy_text.etag if self.policy_text else None
        return (Check(_POLICY, policy_etag), Check(_PAUSES, self.pauses.etag))


def load_controls(table: Table) -> Controls:
    rows = table.get([_POLICY, _PAUSES])
    return Controls(
        _POLICY_TEXTS.decode(rows[_POLICY]) if _POLICY in rows else None,
        _PAUSE_LISTS.decode(rows[_PAUSES]) if _PAUSES in rows else Pauses(),
    )


def load_brakes(table: Table, now: datetime, controls: Controls | None = None) -> Brakes:
    controls = controls or load_controls(table)
    used = {row.key.sort: row.count for row in table.query(_counters(now))}
    today, stale = now.astimezone(UTC).date(), not is_fresh(load_reads(table).oldest, now)
    return Brakes(controls.policy, controls.pauses, used, today, reads_are_stale=stale)


def spend(allowances: Iterable[Allowance], now: datetime) -> list[Count]:
    return [Count(Key(_counters(now), a.counter), a.limit) for a in allowances]


def save_policy(table: Table, policy: PolicyText, entry: AuditEntry) -> None:
    table.commit([_POLICY_TEXTS.put(_POLICY, policy), audited(entry)])


def save_pauses(table: Table, pauses: Pauses, entry: AuditEntry) -> None:
    table.commit([_PAUSE_LISTS.put(_PAUSES, pauses), audited(entry)])


def _counters(now: datetime) -> str:
    return f"COUNT#{now.astimezone(UTC).date()}"
