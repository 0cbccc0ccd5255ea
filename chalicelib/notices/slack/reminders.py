"""When a card's thread gets a reminder, and when the weekly digest is due."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from ...model.case import Action, Case, State
from .cards import Card, CardEntry
from .grouping import Cases, Prospect, prospect_of

WEEK = timedelta(weeks=1)

_LONGEST_WARNING = timedelta(days=1)
_BRIEF_QUARANTINE = timedelta(hours=1)
# After the last of these, only the digest goes on mentioning it.
_APPROVAL_WAITS = (timedelta(days=3), timedelta(days=10), timedelta(days=30))
_A_MONDAY_MORNING = datetime(2024, 1, 1, 9, tzinfo=UTC)


class Occasion(StrEnum):
    FAILED = "failed"
    UNATTENDED = "unattended"
    APPROVAL = "approval"


@dataclass(frozen=True)
class Reminder:
    occasion: Occasion
    cases: tuple[Case, ...]


def reminders_due(card: Card, cases: Cases, now: datetime) -> list[Reminder]:
    due: dict[Occasion, list[Case]] = {}
    for entry in card.entries:
        if entry.delivered and not entry.ending:
            case = cases[entry.stack_id]
            occasion, times = _owed(case, now)
            if entry.told.count(occasion) < times:
                due.setdefault(occasion, []).append(case)
    return [Reminder(occasion, tuple(about)) for occasion, about in due.items()]


def reminded(card: Card, reminder: Reminder, now: datetime) -> Card:
    """One reminder stands for any that were missed."""
    owed = {case.stack_id: _owed(case, now)[1] for case in reminder.cases}

    def told(entry: CardEntry) -> CardEntry:
        missing = owed.get(entry.stack_id, 0) - entry.told.count(reminder.occasion)
        return replace(entry, told=entry.told + (reminder.occasion.value,) * missing)

    pages = (replace(page, entries=tuple(map(told, page.entries))) for page in card.pages)
    return replace(card, pages=tuple(pages))


def digest_is_due(last: datetime | None, now: datetime) -> bool:
    """At first at once, and then from each Monday at 09:00 UTC."""
    return last is None or last < now - (now - _A_MONDAY_MORNING) % WEEK


def _owed(case: Case, now: datetime) -> tuple[Occasion, int]:
    """The reminder that fits the case, and how many of them should have been posted by now."""
    if case.state is State.FAILED and case.clock_started_at:
        return Occasion.FAILED, 1
    started, ends, quarantine = case.clock_started_at, case.quarantine_ends, case.terms.quarantine
    if started is None or ends is None or case.state is not State.QUARANTINED:
        return Occasion.APPROVAL, 0
    if prospect_of(case) is Prospect.NEEDS_APPROVAL:
        return Occasion.APPROVAL, sum(now - started >= wait for wait in _APPROVAL_WAITS)
    # A blocked stack is announced too: it may go the moment that its block clears.
    if case.terms.action is not Action.DELETE or case.approvals_missing:
        return Occasion.UNATTENDED, 0
    left = ends - now
    is_near = left <= min(_LONGEST_WARNING, quarantine / 2)
    # After so brief a quarantine, the card itself was the warning.
    is_pointless = left <= timedelta(0) and quarantine < _BRIEF_QUARANTINE
    return Occasion.UNATTENDED, int(is_near and not is_pointless and not case.approvals)
