"""Acting on a re-check only while everything that it relied on still stands."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta

from ..aws.stacks import describe_stack
from ..cases.brake_store import load_brakes, spend
from ..cases.gate import settle
from ..cases.lifecycle import put_off, set_back
from ..cases.saving import amend, log_events
from ..cases.store import load_case, save_case
from ..deployments.ledger import Ledger
from ..deployments.store import ledgers_of_account, no_publish_since_now
from ..errors import AwsError
from ..janitor import Janitor
from ..judge.judgement import Judged
from ..judge.organization import Organization
from ..model.case import Case
from ..notices.slack.card_store import no_keep_click
from ..parallel import stop_if_interrupted
from ..policy.brakes import Brakes
from ..policy.store import load_controls
from ..scan.freshness import is_fresh
from ..table.retry import retrying
from ..table.rows import Write

# Lambda stops a job sooner than this. A laptop can sleep in the middle of one.
_FRESH_FOR = timedelta(minutes=15)

Gate = Callable[[Case, Brakes, str, datetime], bool]


class OutdatedError(Exception):
    """Something that the re-check relied on has changed since."""


def confirm_unchanged(janitor: Janitor, judged: Judged) -> None:
    if describe_stack(janitor.cloud.reader(judged.stack.account), judged.stack.id) != judged.stack:
        raise OutdatedError


def try_again_later(janitor: Janitor, case: Case, error: AwsError, role: str) -> None:
    # A missing role shows before any account is read, so looking for it every hour is cheap.
    no_role = error.action == "sts:AssumeRole"
    why, note = (f"cannot assume {role}: {error}", put_off) if no_role else (str(error), set_back)
    amend(janitor, case.stack_id, lambda latest: note(latest, why, janitor.run_id))


def commit_step(
    janitor: Janitor,
    judged: Judged,
    organization: Organization,
    gate: Gate,
    step: Callable[[Case, datetime], tuple[Case, Sequence[Write]]],
) -> Case | None:
    """Take the step, with its audit record and its count, unless anything got there first."""
    table, case, account = janitor.table, judged.case, judged.stack.account

    def attempt() -> Case | None:
        no_publish = no_publish_since_now(table)
        # Read before the case: applying a click changes the case first.
        if (no_keep := no_keep_click(table, case.stack_id)) is None:
            return None  # It stays due. The click is about to be applied or refused.
        controls, latest = load_controls(table), load_case(table, case.stack_id)
        if (
            _versions(ledgers_of_account(table, account))
            != _versions(organization.records(account).declarations.ledgers)
            or controls.policy_text != organization.controls.policy_text
            or latest is None
            or latest.etag != case.etag
        ):
            raise OutdatedError
        now = janitor.now()
        if now - judged.scanned_at > _FRESH_FOR:
            raise OutdatedError
        brakes = load_brakes(table, now, controls)
        if not gate(case, brakes, janitor.run_id, now):
            save_case(table, case, settle(case, brakes, janitor.run_id, now))
            return None
        if not is_fresh(organization.oldest_read, now):
            raise OutdatedError
        stop_if_interrupted()
        after, also = step(case, now)
        after = settle(after, brakes, janitor.run_id, now)
        counts = spend(brakes.allowances(case), now)
        guards = [no_publish, no_keep, *controls.unchanged]
        saved = save_case(table, case, after, [*guards, *counts, *also])
        log_events(case, saved)
        return saved

    return retrying(attempt)


def _versions(ledgers: Iterable[Ledger]) -> set[tuple[str, str | None]]:
    return {(ledger.name, ledger.etag) for ledger in ledgers}
