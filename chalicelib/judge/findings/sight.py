"""Findings about the parts of the organization that could not be seen."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime, timedelta

from ...model.finding import Code, Finding, finding
from ...model.organization import Coverage, Gap, GapKind, Roster
from ...model.stack import Place
from ...model.text import listed
from ...policy.schema import Policy
from ...scan.freshness import wanted_accounts

SEEN_WITHIN = timedelta(hours=24)


def unreadable(cause: object) -> Finding:
    return finding(Code.UNREADABLE, f"A read failed, so nothing is assumed: {cause}")


def gap_findings(
    account: str, declared: Collection[Place], gaps: Iterable[Gap]
) -> Iterator[Finding]:
    """Judge the organization's gaps for an orphan in account, whose deployment declares places."""
    declared_accounts = {place.account for place in declared}

    def blocks(gap: Gap) -> bool:
        if gap.kind in (GapKind.CLOSED, GapKind.LEFT_OUT):
            return False
        if gap.kind is GapKind.FAILED and gap.account == account:
            return True
        return (
            Place(gap.account, gap.region) in declared
            if gap.region
            else gap.account in declared_accounts
        )

    by_place = {gap.where: gap for gap in sorted(gaps, key=blocks)}
    ordered = [by_place[where] for where in sorted(by_place)]
    if blocking := [gap for gap in ordered if blocks(gap)]:
        yield unreadable(listed((f"{gap.where} ({gap.reason})" for gap in blocking), most=3))
    if others := [gap.where for gap in ordered if not blocks(gap)]:
        message = f"Stacks in {listed(others, most=3)} were not read, and might use this one."
        yield finding(Code.NOT_CHECKED, message)


def unseen_findings(
    roster: Roster | None, coverage: Mapping[str, Coverage], policy: Policy, now: datetime
) -> Iterator[Finding]:
    """A consumer could be anywhere, so every account must have been tried lately."""
    if roster is None or now - roster.listed_at > SEEN_WITHIN:
        yield finding(Code.UNREADABLE, "No sweep has listed the organization in the last 24 hours.")
        return

    def seen(account: str) -> bool:
        seen_at = coverage[account].seen_at if account in coverage else None
        return seen_at is not None and now - seen_at <= SEEN_WITHIN

    if unseen := sorted(a.id for a in wanted_accounts(roster, policy) if not seen(a.id)):
        message = f"No scan of {listed(unseen)} has finished in the last 24 hours."
        yield finding(Code.UNREADABLE, message)
    if policy.regions:
        message = f"The policy leaves out every region but {listed(policy.regions)}."
        yield finding(Code.NOT_CHECKED, message)
