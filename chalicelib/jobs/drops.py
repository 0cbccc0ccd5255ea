"""Opening the cases of stacks that have just been dropped, without waiting for a sweep."""

from collections.abc import Iterable

from ..deployments.store import forget_marks
from ..janitor import Janitor
from ..judge.judgement import judge_new_orphans
from ..judge.organization import Organization
from ..model.organization import Account
from ..policy.store import load_controls
from ..scan.other_accounts import shared_within_run
from ..scan.survey import survey_account
from ..table.rows import Row


def judge_drops(janitor: Janitor, account: Account, marks: Iterable[Row]) -> None:
    """The marks were read before any ledger, so that of a drop which comes meanwhile stays."""
    controls = load_controls(janitor.table)
    survey = survey_account(janitor, account, controls.policy)
    organization = Organization(janitor, controls, [survey.scan], shared_within_run(janitor))
    judge_new_orphans(janitor, survey, organization)
    forget_marks(janitor.table, marks)
