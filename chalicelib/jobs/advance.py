"""Moving on the cases of one account whose time has come."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import structlog

from ..aws.deleting import ACT_ROLE, Deleter
from ..aws.switching import SUSPEND_ROLE, Switcher
from ..decide.deletion import is_stalled
from ..decide.findings.sight import unreadable
from ..decide.lifecycle import hold
from ..decide.waiting import awaits_reads, may_delete, settle
from ..errors import AwsError
from ..model.case import Case, State
from ..model.controls import Pauses
from ..model.organization import Account
from ..model.policy import Policy
from ..store.cases import open_cases
from ..store.controls import Controls, load_brakes, load_controls
from .casework import amend, wake_producers
from .clearance import OutdatedError, try_again_later
from .delete import follow_deletion, resend_deletion, start_deletion
from .elsewhere import Elsewhere
from .freshness import note_reads, read_what_was_published_to
from .janitor import Janitor
from .judge import Judged, judge_account
from .parallel import in_parallel, stop_if_interrupted
from .restore import Restorer
from .surroundings import Surroundings
from .survey import Survey, survey_account
from .suspend import start_suspension

# Small batches keep the time between an account's scan and a deletion short.
_BATCH = 20
_RECHECKS = 3
_AT_ONCE = 4


def advance_account(janitor: Janitor, account_id: str, *, watch: bool = True) -> None:
    """Follow deletions, restore what is owed, then re-check what is due and act on what passes.

    With watch, stacks that are switched off are judged too, due or not, so that a new block is
    soon seen. Whatever there is no time for stays due, and the next tick takes it up.
    """
    _follow_deletions(janitor, account_id)
    restorer = Restorer(janitor, account_id)
    suspended = restorer.restore_what_is_owed()
    if watch and suspended:
        _watch(janitor, restorer, suspended)
    if _act_on_what_is_due(janitor, account_id):
        restorer.restore_what_is_owed()


def _watch(janitor: Janitor, restorer: Restorer, suspended: list[Case]) -> None:
    pauses = load_controls(janitor.table).pauses
    ids = [case.stack_id for case in suspended if not needs_recheck(janitor, case, pauses)]
    if ids and (looked := _look_around(janitor, restorer.account.id, ids, to_act=False)):
        survey, around = looked
        restorer.account = survey.account
        judge_account(janitor, survey, around, ids, fresh=False)
    restorer.restore_what_is_owed()


def _act_on_what_is_due(janitor: Janitor, account_id: str) -> bool:
    """Returns whether anything was due."""
    tries: dict[str, int] = {}
    while not janitor.out_of_time:
        controls = load_controls(janitor.table)
        pauses = controls.pauses
        due = [
            case
            for case in open_cases(janitor.table, account_id)
            if needs_recheck(janitor, case, pauses) and tries.get(case.stack_id, 0) < _RECHECKS
        ]
        batch = list(islice(_within_limits(janitor, controls, due), _BATCH)) if due else []
        if not batch:
            break
        outdated = _recheck_and_act(janitor, account_id, batch)
        tries |= {i: tries.get(i, 0) + 1 if i in outdated else _RECHECKS for i in batch}
    return bool(tries)


def _within_limits(janitor: Janitor, controls: Controls, due: list[Case]) -> Iterator[str]:
    """A re-check is costly, and wasted while reads are stale or today's limits leave no room."""
    now, run_id = janitor.now(), janitor.run_id
    brakes = load_brakes(janitor.table, now, controls)
    planned = Counter(brakes.used)
    for case in due:
        is_ripe = may_delete(case, replace(brakes.once_read(), used={}), run_id, now)
        if awaits_reads(case, brakes, run_id, now) or (is_ripe and brakes.exhausted(case)):
            if case.setback and not brakes.exhausted(case) and not _could_act(janitor, case):
                continue
            if settle(case, brakes, run_id, now) != case:
                amend(janitor, case.stack_id, lambda latest: settle(latest, brakes, run_id, now))
        elif not is_ripe:
            yield case.stack_id
        elif not replace(brakes, used=planned).exhausted(case):
            planned.update(allowance.counter for allowance in brakes.allowances(case))
            yield case.stack_id


def _could_act(janitor: Janitor, case: Case) -> bool:
    """Or a role that is missing for good would cost an early sweep for every hourly try."""
    try:
        if case.awaits_suspension:
            Switcher(janitor.cloud, case.key.place).sign_in()
        else:
            Deleter(janitor.cloud, case.stack_id)
    except AwsError as error:
        try_again_later(janitor, case, error, SUSPEND_ROLE if case.awaits_suspension else ACT_ROLE)
        return False
    return True


def needs_recheck(janitor: Janitor, case: Case, pauses: Pauses) -> bool:
    if case.state is State.DELETING or not case.is_due(janitor.now()):
        return False
    return case.postponed or (case.barred_run != janitor.run_id and not pauses.holding(case.app_id))


def current_account(janitor: Janitor, account_id: str, policy: Policy) -> Account:
    """Read afresh, because it may have moved to a unit that the policy treats differently."""
    account = janitor.cloud.account(account_id)
    return janitor.cloud.with_ous(account) if policy.uses_ous else account


def _follow_deletions(janitor: Janitor, account_id: str) -> None:
    def follow(case: Case) -> Case:
        return case if janitor.out_of_time else follow_deletion(janitor, case)

    running = [c for c in open_cases(janitor.table, account_id) if c.state is State.DELETING]
    followed = in_parallel(follow, running, _AT_ONCE)
    wake_producers(janitor, {case.stack_id for case in followed if case.state.is_closed})
    stalled = [case for case in followed if is_stalled(case, janitor.now())]
    # While reads are stale it is left to lapse, and then waits for them as any other case does.
    if (
        not stalled
        or janitor.out_of_time
        or load_brakes(janitor.table, janitor.now()).reads_are_stale
    ):
        return
    # No ids: a case that is being deleted is not held when its account cannot be read.
    if looked := _look_around(janitor, account_id, []):
        for case in stalled:
            resend_deletion(janitor, case, *looked)


def _look_around(
    janitor: Janitor, account_id: str, stack_ids: list[str], *, to_act: bool = True
) -> tuple[Survey, Surroundings] | None:
    """None when the account cannot be read, which holds the cases."""
    controls, known = load_controls(janitor.table), Elsewhere(janitor)
    try:
        account = current_account(janitor, account_id, controls.policy)
        if to_act:
            read_what_was_published_to(janitor, known, controls.policy, but=account_id)
    except AwsError as error:
        cause = unreadable(error)
        for stack_id in stack_ids:
            amend(janitor, stack_id, lambda case: hold(case, cause, janitor.now()))
        return None
    survey = survey_account(janitor, account, controls.policy)
    # Before any reference is looked at: a read that is recorded later may have added one.
    oldest = note_reads(janitor, known, controls.policy) if to_act else None
    return survey, Surroundings(janitor, controls, [survey.scan], known, oldest)


def _recheck_and_act(janitor: Janitor, account_id: str, batch: list[str]) -> set[str]:
    """Returns the cases whose re-check was overtaken by events."""
    if (looked := _look_around(janitor, account_id, batch)) is None:
        return set()
    survey, around = looked

    def is_outdated(judged: Judged) -> bool:
        stop_if_interrupted()
        try:
            with structlog.contextvars.bound_contextvars(stack=judged.case.stack_id):
                act = start_suspension if judged.case.awaits_suspension else start_deletion
                act(janitor, judged, around)
        except OutdatedError:
            return True
        return False

    # One at a time: they share the day's counters, and CloudFormation runs them side by side.
    judgements = judge_account(janitor, survey, around, batch)
    return {judged.case.stack_id for judged in judgements if is_outdated(judged)}
