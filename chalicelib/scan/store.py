"""What sweeps have seen of the organization."""

from dataclasses import replace

from ..model.organization import Coverage, EarlySweep, Gap, GapKind, Reads, Roster, Unclaimed
from ..table.documents import Documents
from ..table.rows import Key, Table
from .migrations import coverage_with_causes

COVERAGE = "COVERAGE"
_UNCLAIMED = "UNCLAIMED"
_ROSTER = Key("ROSTER", "accounts")
_READS = Key("READS", "oldest")
_EARLY_SWEEP = Key("READS", "early-sweep")
_ROSTERS = Documents(Roster)
_READINGS = Documents(Reads)
_EARLY_SWEEPS = Documents(EarlySweep)
_COVERAGES = Documents(Coverage, {2: coverage_with_causes})
_UNCLAIMED_LISTS = Documents(Unclaimed)


def load_roster(table: Table) -> Roster | None:
    return _ROSTERS.get(table, _ROSTER)


def save_roster(table: Table, roster: Roster) -> None:
    table.commit([_ROSTERS.overwrite(_ROSTER, roster)])


def load_reads(table: Table) -> Reads:
    return _READINGS.get(table, _READS) or Reads()


def save_reads(table: Table, reads: Reads) -> None:
    table.commit([_READINGS.overwrite(_READS, reads)])


def load_early_sweep(table: Table) -> EarlySweep:
    return _EARLY_SWEEPS.get(table, _EARLY_SWEEP) or EarlySweep()


def save_early_sweep(table: Table, sweep: EarlySweep) -> None:
    """Raises ConflictError if another was asked for since the last one was loaded."""
    table.commit([_EARLY_SWEEPS.put(_EARLY_SWEEP, sweep)])


def load_coverage(table: Table, roster: Roster | None) -> dict[str, Coverage]:
    """By account, for the accounts that are still in the organization."""
    members = {account.id for account in roster.accounts} if roster else set()
    return {c.account: c for c in _COVERAGES.query(table, COVERAGE) if c.account in members}


def coverage_of(table: Table, account: str) -> Coverage | None:
    return _COVERAGES.get(table, Key(COVERAGE, account))


def save_coverage(table: Table, coverage: Coverage) -> None:
    key = Key(COVERAGE, coverage.account)
    if any(gap.kind is GapKind.FAILED for gap in coverage.gaps):
        before = coverage_of(table, coverage.account)
        since = before.failing_since if before else None
        coverage = replace(coverage, failing_since=since or coverage.seen_at or coverage.resume_at)
    table.commit([_COVERAGES.overwrite(key, coverage, coverage.resume_at)])


def all_unclaimed(table: Table) -> list[Unclaimed]:
    return _UNCLAIMED_LISTS.query(table, _UNCLAIMED)


def load_unclaimed(table: Table, account: str) -> Unclaimed:
    return _UNCLAIMED_LISTS.get(table, Key(_UNCLAIMED, account)) or Unclaimed(account=account)


def save_unclaimed(table: Table, unclaimed: Unclaimed) -> None:
    table.commit([_UNCLAIMED_LISTS.overwrite(Key(_UNCLAIMED, unclaimed.account), unclaimed)])


def list_gaps(table: Table) -> tuple[Gap, ...]:
    coverage = load_coverage(table, load_roster(table))
    return tuple(g for c in coverage.values() for g in c.gaps if g.kind is not GapKind.LEFT_OUT)
