"""Everything that the report tells, read from the table. Nothing here writes."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from ..cases.brake_store import load_brakes
from ..cases.gate import settle
from ..cases.store import closed_cases, open_cases
from ..deployments.ledger import Ledger, QuietCopy, quiet_among
from ..deployments.store import all_ledgers
from ..janitor import Janitor
from ..leftovers.leftover import Leftover, left_behind
from ..leftovers.store import load_leftovers
from ..model.case import Case, State
from ..model.organization import Account, Coverage, Roster, UnclaimedStack
from ..policy.controls import Pause
from ..policy.store import load_controls
from ..scan.store import all_unclaimed, load_coverage, load_roster


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    now: datetime
    open: tuple[Case, ...]
    closed: tuple[Case, ...]  # newest first
    roster: Roster | None
    coverage: Mapping[str, Coverage]
    unclaimed: tuple[UnclaimedStack, ...]
    ledgers: tuple[Ledger, ...]
    pauses: tuple[Pause, ...]
    has_policy: bool
    leftover_rows: tuple[Leftover, ...] = ()

    @cached_property
    def accounts(self) -> Mapping[str, Account]:
        return {account.id: account for account in self.roster.accounts} if self.roster else {}

    @cached_property
    def deleted(self) -> tuple[Case, ...]:
        return tuple(case for case in self.closed if case.state is State.DELETED)

    @cached_property
    def leftovers(self) -> list[tuple[Case, Leftover]]:
        return left_behind(self.closed, self.leftover_rows)

    @cached_property
    def silent(self) -> tuple[QuietCopy, ...]:
        return quiet_among(self.ledgers, self.now)

    def account_name(self, account: str) -> str:
        return self.accounts[account].name if account in self.accounts else ""


def take_snapshot(janitor: Janitor) -> Snapshot:
    table, now = janitor.table, janitor.now()
    controls, roster = load_controls(table), load_roster(table)
    with ThreadPoolExecutor() as pool:
        coverage = pool.submit(load_coverage, table, roster)
        unclaimed = pool.submit(all_unclaimed, table)
        leftover_rows = pool.submit(load_leftovers, table)
        ledgers = pool.submit(all_ledgers, table)
        brakes = pool.submit(load_brakes, table, now, controls)
        # Open before closed, so that a case which closes meanwhile is seen twice and not lost.
        cases = {case.stack_id: case for case in (*open_cases(table), *closed_cases(table))}
    still_open = (case for case in cases.values() if not case.state.is_closed)
    closed = (case for case in cases.values() if case.state.is_closed)
    covered = coverage.result()
    return Snapshot(
        now=now,
        open=tuple(settle(case, brakes.result(), janitor.run_id, now) for case in still_open),
        closed=tuple(sorted(closed, key=lambda case: case.closed_at or now, reverse=True)),
        roster=roster,
        coverage=covered,
        unclaimed=tuple(s for u in unclaimed.result() if u.account in covered for s in u.stacks),
        ledgers=tuple(ledgers.result()),
        pauses=controls.pauses.pauses,
        has_policy=controls.policy_text is not None,
        leftover_rows=tuple(leftover_rows.result()),
    )
