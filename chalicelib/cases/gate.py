"""The one gate before a deletion: what a case is still waiting for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from ..model.case import Action, Case, State
from ..model.finding import Code
from ..model.people import different_people
from ..model.stack import key_of
from ..model.text import count, listed, moment
from ..policy.brakes import Brakes, next_day, window_opens
from .order import CYCLE

READY = "nothing: it is due for deletion"
TO_SUSPEND = "its compute to be switched off"
LIMIT_REACHED = "tomorrow's allowance"
FRESH_READS = "a fresh read of every account, in case one has begun to use it"

_AT_ONCE = timedelta(0)
_AFTER_A_SETBACK = timedelta(hours=1)
# Each try may cost a read of the whole organization, so they grow rarer.
_BETWEEN_TRIES = tuple(timedelta(hours=hours) for hours in (1, 1, 2, 4, 8, 16, 24))
# These blocks tend to pass by themselves, so a case that only they hold is looked at again soon.
PASSING = {Code.BUSY: timedelta(minutes=10), Code.UNREADABLE: timedelta(hours=1)}


@dataclass(frozen=True, slots=True)
class Wait:
    reason: str
    # When a tick should look again: at a known time, or within a while.
    until: datetime | None = None
    within: timedelta | None = None
    # A judgement is no try, so it must not put one off: rare sweeps would do so for ever.
    is_for_a_try: bool = False
    # The wait is for the janitor itself, which may now switch the stack off.
    suspends: bool = False


_NOTICE = Wait("its notice to reach Slack, which starts the quarantine")
_READS = Wait(FRESH_READS, within=_AT_ONCE)


def may_delete(case: Case, brakes: Brakes, run_id: str, now: datetime) -> bool:
    return _is_judged(case) and next(_waits(case, brakes, run_id, now), None) is None


def may_suspend(case: Case, brakes: Brakes, run_id: str, now: datetime) -> bool:
    first = next(_waits(case, brakes, run_id, now), None)
    return _is_judged(case) and first is not None and first.suspends


def awaits_reads(case: Case, brakes: Brakes, run_id: str, now: datetime) -> bool:
    """Whether stale reads are all that keeps it from being deleted or switched off."""
    if not brakes.reads_are_stale or not case.is_due(now):
        return False
    return any(may(case, brakes.once_read(), run_id, now) for may in (may_delete, may_suspend))


def settle(case: Case, brakes: Brakes, run_id: str, now: datetime) -> Case:
    """The case with waiting_for and due_at brought up to date."""
    if case.state.is_closed:
        return case
    if case.state is State.DELETING:
        wait = Wait("CloudFormation to finish deleting it", within=_AT_ONCE)
    elif case.postponed:
        wait = Wait("its turn to be judged", within=_AT_ONCE)
    elif case.setback:
        # Reads that are stale must not bring the next try forward.
        brakes = brakes if case.is_due(now) else brakes.once_read()
        wait = next(_waits(case, brakes, None, now), _another_try("another try", case))
    else:
        wait = next(_waits(case, brakes, run_id, now), Wait(READY, within=_AT_ONCE))
    due_at = wait.until
    if wait.within is not None:
        # Keeping an earlier time that will do spares a write.
        will_do = wait.within == _AT_ONCE or wait.is_for_a_try or not case.is_due(now)
        due_at = min(filter(None, [case.due_at if will_do else None, now + wait.within]))
    return replace(case, waiting_for=wait.reason, due_at=due_at)


def _another_try(what: str, case: Case) -> Wait:
    within = _BETWEEN_TRIES[min(case.setbacks, len(_BETWEEN_TRIES) - 1)]
    return Wait(f"{what}: {case.setback}", within=within, is_for_a_try=True)


def _is_judged(case: Case) -> bool:
    return case.state in (State.QUARANTINED, State.FAILED) and not case.postponed


def _waits(case: Case, brakes: Brakes, run_id: str | None, now: datetime) -> Iterator[Wait]:
    """Everything that stands between the case and its deletion, the most lasting first."""
    yield from _rule_and_blocks(case, now)
    if case.awaits_suspension:
        yield from _suspension(case, brakes, run_id, now)
    if case.terms.action is not Action.DELETE:
        yield Wait(f"a rule that deletes it: rule {case.terms.rule} only quarantines")
    yield from _clock_and_approvals(case, now)
    yield from _consumers(case)
    if case.attempt and case.attempt.retry_at and now < case.attempt.retry_at:
        retry_at = case.attempt.retry_at
        yield Wait(f"another try at {moment(retry_at)}: {case.attempt.failure}", retry_at)
    yield from _brakes(case, brakes, now)
    if run_id is not None and case.barred_run == run_id:
        yield Wait("the next run: no run both opens a case and deletes it", within=_AT_ONCE)
    if brakes.reads_are_stale:
        yield _READS


def _suspension(case: Case, brakes: Brakes, run_id: str | None, now: datetime) -> Iterator[Wait]:
    if case.clock_started_at is None:
        yield _NOTICE
    if not case.approvals and (reviews := sorted({r.code for r in case.unaccepted_reviews})):
        yield Wait(f"an approval ({', '.join(reviews)}), before it is switched off")
    # A consumer may be blocked by a stack that stays, which would then be hurt through it.
    yield from _consumers(case)
    yield from _brakes(case, brakes, now)
    if brakes.reads_are_stale:
        yield _READS
    allowed = run_id is None or case.barred_run != run_id
    if case.setback:
        yield replace(_another_try(TO_SUSPEND, case), suspends=allowed)
    yield Wait(TO_SUSPEND, within=_AT_ONCE, suspends=allowed)


def _consumers(case: Case) -> Iterator[Wait]:
    if consumers := consumers_to_await(case):
        yield Wait(f"{listed(key_of(c).name for c in consumers)} to be deleted first")


def _rule_and_blocks(case: Case, now: datetime) -> Iterator[Wait]:
    rule = case.terms.rule
    if case.stack_changed is None and case.blocks:
        yield Wait(f"a first look at it: {case.blocks[0].message}", within=_AFTER_A_SETBACK)
    if case.keep:
        keep = case.keep
        yield Wait(f"its keep to end at {moment(keep.until)}: {keep.decision.reason}", keep.until)
    if case.terms.action is Action.REPORT:
        why = f"rule {rule} only reports" if rule else "no rule matches it"
        yield Wait(f"a rule that deletes it: {why}")
    if case.blocks:
        codes = sorted({block.code for block in case.blocks})
        reason = f"{listed(codes)} to clear: {case.blocks[0].message}"
        if PASSING.keys() >= set(codes) and not case.approvals_missing:
            ends = case.quarantine_ends
            if ends and now < ends and not case.awaits_suspension:
                yield Wait(reason, ends)
            yield Wait(reason, within=max(PASSING[code] for code in codes))
        yield Wait(reason)


def _clock_and_approvals(case: Case, now: datetime) -> Iterator[Wait]:
    ends = case.quarantine_ends
    approvals = count(case.approvals_missing, "more approval" if case.approvals else "approval")
    if reviews := sorted({review.code for review in case.unaccepted_reviews}):
        approvals += f" ({', '.join(reviews)})"
    if different_people(approval.by for approval in case.approvals) < len(case.approvals):
        approvals += ", as some of those given may be one person's"
    if ends is None:
        yield _NOTICE
    elif now < ends and case.approvals_missing:
        yield Wait(f"{approvals}, and the end of quarantine at {moment(ends)}")
    elif now < ends:
        yield Wait(f"the end of quarantine at {moment(ends)}", ends)
    elif case.approvals_missing:
        yield Wait(approvals)


def consumers_to_await(case: Case) -> list[str]:
    """Waiving a cycle sends this stack ahead of the cycle's other members, and of no one else."""
    waived = {concern for waiver in case.waivers for concern in waiver.covers}
    return [c for c in case.consumers if f"{Code.CANNOT_DELETE}:{CYCLE}{c}" not in waived]


def _brakes(case: Case, brakes: Brakes, now: datetime) -> Iterator[Wait]:
    if pause := brakes.pauses.holding(case.app_id):
        what = pause.app_id or "the janitor"
        yield Wait(f"`resume`: {pause.decision.by} paused {what}", within=_AT_ONCE)
    if opens := window_opens(brakes.policy.window, now):
        yield Wait(f"the deletion window to open at {moment(opens)}", opens)
    if spent := brakes.exhausted(case):
        reason = f"{LIMIT_REACHED}: the limit of {spent.limit:,} a day {spent.scope} is reached"
        yield Wait(reason, next_day(now))
