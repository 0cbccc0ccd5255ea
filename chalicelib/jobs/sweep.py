"""A sweep: scan and judge every account, then advance the cases that are due.

`sweep` runs every stage in one process. Lambda runs the same ones as jobs: `begin_sweep` on the
schedule, `sweep_account` for each account, then `advance_account` and `run_slack` as they fall due.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial

import structlog

from ..deployments.classify import StackClass
from ..janitor import Janitor
from ..judge.judgement import judge_account
from ..judge.organization import AccountRecords, Organization
from ..model.organization import Account, UnclaimedStack
from ..model.stack import key_of
from ..notices.slack.turn import run_slack
from ..policy.store import load_controls
from ..scan.listing import Progress, for_each_account
from ..scan.other_accounts import OtherAccounts, shared_within_run
from ..scan.store import load_unclaimed, save_unclaimed
from ..scan.survey import Survey, survey_account
from ..steps.suspend.switch_on import switch_on_wanted_stacks
from .early_sweep import list_accounts, note_reads
from .follow import advance_until_settled
from .forgetting import forget_what_is_gone, set_aside_empty_ledgers
from .publish import expire_deployments

# What was read and expanded to judge these is let go before the next ones, to bound memory.
_ACCOUNTS_PER_ROUND = 200

log = structlog.get_logger()


def sweep(
    janitor: Janitor,
    wait: timedelta = timedelta(minutes=10),
    progress: Progress | None = None,
    sleep: Callable[[float], None] = time.sleep,
) -> None:
    with structlog.contextvars.bound_contextvars(run=janitor.run_id):
        switch_on_wanted_stacks(janitor)  # first, so that no scan can delay or prevent it
        accounts = begin_sweep(janitor)
        surveys = _survey_accounts(janitor, accounts, progress)
        _judge_accounts(janitor, surveys)
        del surveys  # They may be large, and what follows may take minutes.
        run_slack(janitor)  # clicks count, and notices go out, before anything is deleted
        advance_until_settled(janitor, wait, sleep)
        run_slack(janitor)
        set_aside_empty_ledgers(janitor)
        log.info("sweep_finished")


def begin_sweep(janitor: Janitor) -> tuple[Account, ...]:
    accounts = list_accounts(janitor, load_controls(janitor.table).policy).accounts
    expire_deployments(janitor)
    log.info("sweep_started", accounts=len(accounts))
    return accounts


def sweep_account(janitor: Janitor, account: Account) -> None:
    """Survey, then judge. Of the other accounts it knows what their own jobs last recorded."""
    controls = load_controls(janitor.table)
    survey = survey_account(janitor, account, controls.policy)
    organization = Organization(janitor, controls, [survey.scan], shared_within_run(janitor))
    _judge_survey(janitor, survey, organization)


def judge_organization(janitor: Janitor, progress: Progress | None = None) -> None:
    """The stages of a sweep that change no stack and tell nobody."""
    _judge_accounts(janitor, _survey_accounts(janitor, begin_sweep(janitor), progress))


def _survey_accounts(
    janitor: Janitor, accounts: Sequence[Account], progress: Progress | None
) -> list[Survey]:
    """Every account is indexed before any is judged, so one run sees every reference."""
    policy = load_controls(janitor.table).policy
    surveys = for_each_account(
        lambda account: survey_account(janitor, account, policy).compressed(), accounts, progress
    )
    note_reads(janitor, OtherAccounts(janitor), policy)
    return surveys


def _judge_accounts(janitor: Janitor, surveys: Sequence[Survey]) -> None:
    controls = load_controls(janitor.table)
    by_account = {survey.account.id: survey for survey in surveys}

    def judge(organization: Organization, account: Account) -> None:
        _judge_survey(janitor, by_account[account.id].expanded(), organization)

    for start in range(0, len(surveys), _ACCOUNTS_PER_ROUND):
        organization = Organization(janitor, controls, (survey.scan for survey in surveys))
        accounts = [survey.account for survey in surveys[start : start + _ACCOUNTS_PER_ROUND]]
        for_each_account(partial(judge, organization), accounts)


def _judge_survey(janitor: Janitor, survey: Survey, organization: Organization) -> None:
    judged = judge_account(janitor, survey, organization)
    records = organization.records(survey.account.id)
    _list_unclaimed(janitor, survey, records)
    forget_what_is_gone(janitor, survey.scan, records)
    stacks = sum(map(len, survey.scan.regions.values()))
    log.info("account_judged", stacks=stacks, orphans=len(judged), gaps=len(survey.gaps))


def _list_unclaimed(janitor: Janitor, survey: Survey, records: AccountRecords) -> None:
    before = load_unclaimed(janitor.table, survey.account.id)
    unread = {gap.region for gap in survey.scan.gaps}
    kept = [s for s in before.stacks if unread & {None, key_of(s.stack_id).region}]
    found = [
        UnclaimedStack(stack.id, stack.app_id, stack.changed)
        for stack in survey.scan.stacks()
        if records.standing(stack).status is StackClass.UNCLAIMED
    ]
    stacks = tuple(sorted([*kept, *found], key=lambda stack: stack.stack_id))
    if stacks != before.stacks:
        save_unclaimed(janitor.table, replace(before, stacks=stacks))
