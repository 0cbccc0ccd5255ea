"""What keeps, and what clears, a case's clock and approvals."""

from dataclasses import replace
from datetime import timedelta

import pytest

from chalicelib.cases import decisions
from chalicelib.cases.lifecycle import (
    Evidence,
    close,
    hold,
    open_case,
    quarantined_since,
    restart,
    weigh,
)
from chalicelib.deployments.classify import Declarations
from chalicelib.errors import BadInputError
from chalicelib.judge.findings.switched_on import sign_of_life
from chalicelib.model.case import Action, Approval, Decision, State, Terms, Waiver
from chalicelib.model.finding import Code, finding
from chalicelib.model.forecast import Fate, ResourceFate
from tests.support.cases import ANNS, attempt, due, last_event
from tests.support.values import ACCOUNT, ledger_after, minute, stack

ORPHAN = stack("B")
TERMS = Terms(rule="all", action=Action.DELETE, quarantine=timedelta(days=7))
ORDERS_LOST = finding(Code.DATA_LOSS, "Orders would go.", ["Orders"])
USED_BY_API = finding(Code.IN_USE, "Api uses it.", ["Api"])
UNREADABLE = finding(Code.UNREADABLE, "Throttled.")
FATE = ResourceFate("Orders", "AWS::DynamoDB::Table", "orders", Fate.DESTROYED)
ANN, BOB = Decision("ann", minute(20), "because"), Decision("bob", minute(20), "because")


def standing(*manifests):
    return Declarations(ACCOUNT, [ledger_after(*manifests)]).classify(ORPHAN)


def judged(case=None, at=30, **seen):
    usual = {"stack": ORPHAN, "standing": standing("A B", "A"), "terms": TERMS}
    evidence = Evidence(**usual | {"findings": (ORDERS_LOST,)} | seen)
    return weigh(case or open_case(ORPHAN.id, None, minute(at)), evidence, f"run-{at}", minute(at))


def approved(case, by=ANN):
    return decisions.approve(case, decisions.Shown.of(case), by)


@pytest.fixture
def case():
    return approved(judged(at=10))


def test_seeing_the_same_again_changes_nothing(case):
    assert (case.state, case.clock_started_at) == (State.QUARANTINED, minute(10))
    assert judged(case) == case


@pytest.mark.parametrize(
    ("terms", "state"),
    [(Terms(), State.REPORTED), (replace(TERMS, channel="C1"), State.QUARANTINED)],
)
def test_no_clock_runs_for_a_report_or_before_a_slack_notice(terms, state):
    case = judged(terms=terms)
    assert (case.state, case.clock_started_at) == (state, None)


@pytest.mark.parametrize(
    "change",
    [
        {"stack": stack("B", updated=minute(25))},
        {"terms": replace(TERMS, approvals=2)},
        {"standing": standing("A B", "A", "A B", "A")},
    ],
    ids=["an update", "a rule change", "a second drop"],
)
def test_new_circumstances_clear_the_clock_and_the_approvals(case, change):
    after = judged(case, **change)
    assert (after.clock_started_at, after.approvals, after.barred_run) == (minute(30), (), "run-30")


@pytest.mark.parametrize(
    ("findings", "holds"),
    [
        pytest.param([], True, id="a finding went"),
        pytest.param([replace(ORDERS_LOST, message="Reworded.")], True, id="reworded"),
        pytest.param([ORDERS_LOST, USED_BY_API], True, id="a block came"),
        pytest.param([ORDERS_LOST, finding(Code.LEFTOVERS, "A key.")], True, id="a note came"),
        pytest.param([ORDERS_LOST, finding(Code.LOG_LOSS, "Logs.")], False, id="a review came"),
        pytest.param(
            [replace(ORDERS_LOST, subjects=("Orders", "Users"))], False, id="more at risk"
        ),
    ],
)
def test_only_a_review_concern_that_was_not_shown_voids_an_approval(case, findings, holds):
    after = judged(case, findings=tuple(findings))
    assert (bool(after.approvals), after.clock_started_at) == (holds, minute(10))


def test_a_failed_read_hides_no_earlier_review_finding(case):
    for blind in (judged(case, findings=(UNREADABLE,)), hold(case, UNREADABLE, minute(30))):
        assert (blind.blocks, blind.reviews) == ((UNREADABLE,), (ORDERS_LOST,))
        assert judged(blind).approvals == case.approvals


def test_one_person_approving_twice_is_one_approval():
    case = judged(terms=replace(TERMS, approvals=2))
    assert approved(approved(case)).approvals_missing == 1
    assert approved(approved(case), BOB).approvals_missing == 0


@pytest.mark.parametrize(
    "change",
    [{"stack": stack("B", updated=minute(25))}, {"findings": (finding(Code.LOG_LOSS, ""),)}],
)
def test_approving_what_has_since_changed_is_refused(case, change):
    with pytest.raises(decisions.RefusedError, match="changed since it was shown"):
        decisions.approve(judged(case, **change), decisions.Shown.of(case), BOB)


def test_a_waiver_covers_only_the_dependents_known_when_it_was_given():
    waived = decisions.waive(judged(findings=(USED_BY_API,)), "in-use", ANN)
    assert not judged(waived, findings=(USED_BY_API,)).blocks
    assert judged(waived, findings=(replace(USED_BY_API, subjects=("Api", "Web")),)).blocks


@pytest.mark.parametrize("code", ["protected", "unreadable", "busy", "never-declared"])
def test_some_blocks_cannot_be_waived(code):
    with pytest.raises(BadInputError, match="cannot be waived"):
        decisions.waive(judged(findings=(finding(Code(code), "Held."),)), code, ANN)


def test_when_a_keep_ends_the_quarantine_starts_afresh(case):
    kept = decisions.keep(case, timedelta(minutes=20), ANN)
    assert judged(kept, at=39).state is State.KEPT
    after = judged(kept, at=40)
    assert (after.state, after.clock_started_at) == (State.QUARANTINED, minute(40))
    assert not after.approvals


def test_a_short_keep_does_not_cut_another_persons_long_one(case):
    kept = decisions.keep(case, timedelta(days=30), ANN)
    assert decisions.keep(kept, timedelta(seconds=1), BOB).keep == kept.keep


def test_a_reopened_case_inherits_no_consent(case):
    released = close(case, State.RELEASED, "declared again", minute(25))
    reopened = judged(open_case(ORPHAN.id, released, minute(30)))
    assert (reopened.approvals, reopened.clock_started_at) == ((), minute(30))
    assert reopened.round > case.round


def test_a_new_case_records_what_was_seen_and_bars_the_run_that_opened_it():
    seen = standing("A B", "A")
    case = judged(stack=stack("B", alias="C"), forecast=(FATE,), consumers=("z", "y", "z"))
    assert (case.alias, case.app_id, case.deployment) == ("C", "shop", "default")
    assert (case.drop, case.declared_until) == (seen.drops[0].drop.publication, minute(1))
    assert (case.forecast, case.consumers) == ((FATE,), ("y", "z"))
    assert (case.opened_at, case.barred_run, case.round) == (minute(30), "run-30", 1)
    assert [(event.at, event.action, event.detail) for event in case.history] == [
        (minute(30), "opened", "shop/default dropped it"),
        (minute(30), "quarantined", "under rule all"),
    ]


def test_a_restart_leaves_nothing_of_the_earlier_round():
    earlier = due(
        round=4,
        approvals=(ANNS,),
        waivers=(Waiver(Code.IN_USE, ANN, ()),),
        retain=("Vpc",),
        counted_on=minute(0).date(),
        half_deleted=True,
        setback="no role",
        setbacks=3,
        suspended_at=minute(0),
        suspension_counted_on=minute(0).date(),
        left_running=("a cluster",),
    )
    assert restart(earlier) == due(round=5, clock_started_at=None, ever_half_deleted=True)


def test_another_apps_drop_restarts_a_case(case):
    ledgers = [ledger_after("A B", "A"), ledger_after("B", "B", "retirement:", app="blog")]
    after = judged(case, standing=Declarations(ACCOUNT, ledgers).classify(ORPHAN))
    assert (after.drop, after.clock_started_at, after.approvals) == (case.drop, minute(30), ())
    assert (after.history[-2].at, after.history[-2].action) == (minute(30), "restarted")


@pytest.mark.parametrize("blind", [True, False])
def test_only_after_a_failed_read_do_the_earlier_consumers_and_forecast_stand(blind):
    before = judged(forecast=(FATE,), consumers=("old",))
    after = judged(before, findings=(UNREADABLE,) * blind, consumers=("new",))
    assert (after.forecast, after.consumers) == (
        ((FATE,), ("new", "old")) if blind else ((), ("new",))
    )


def test_a_partial_look_replaces_the_findings_that_it_could_make(case):
    users_lost = replace(ORDERS_LOST, subjects=("Users",))
    assert judged(case, findings=(UNREADABLE, users_lost)).reviews == (users_lost,)


def test_a_judgement_or_a_hold_is_the_turn_that_a_postponed_case_waited_for(case):
    postponed = replace(case, postponed=True)
    assert judged(postponed).postponed is False
    assert hold(postponed, UNREADABLE, minute(30)).postponed is False


def test_a_sign_that_someone_switched_it_back_on_lasts_as_long_as_the_clock():
    sign = sign_of_life(Code.CHANGED_SINCE_DROP, "Switched on.", "a rule")
    alike = finding(Code.ACTIVE, sign.message, sign.subjects)
    case = judged(findings=(sign, alike, ORDERS_LOST))
    assert judged(case, findings=(sign, alike, ORDERS_LOST)).findings == case.findings
    assert [f.concerns for f in judged(case, findings=()).findings] == [sign.concerns]
    assert judged(case, findings=(), stack=stack("B", updated=minute(25))).findings == ()


@pytest.mark.parametrize(("failure", "state"), [("stuck", "failed"), (None, "quarantined")])
def test_a_failed_case_stays_so_and_its_clock_can_start_again(case, failure, state):
    tried = replace(case, attempt=attempt(failure=failure))
    after = judged(tried, stack=stack("B", updated=minute(25)))
    assert (after.state, after.clock_started_at) == (state, minute(30))


def test_voiding_one_approval_leaves_the_other(case):
    both = (ORDERS_LOST, finding(Code.LOG_LOSS, "Logs."))
    informed = Approval("bob", minute(20), ("data-loss:Orders", "log-loss:"))
    after = judged(replace(case, approvals=(*case.approvals, informed)), findings=both)
    assert after.approvals == (informed,)
    voided = (minute(30), "approval-voided", "cdk-janitor", "ann had not been shown log-loss")
    assert last_event(after) == voided


def test_a_release_ends_a_pick_and_a_keep_outlasts_it(case):
    kept = replace(decisions.keep(case, timedelta(days=1), ANN), picked=BOB, due_at=minute(99))
    released = close(replace(kept, forecast=(FATE,)), State.RELEASED, "declared", minute(25), "ci")
    assert (released.picked, released.findings, released.forecast) == (None, (), ())
    assert (released.state, released.closed_at, released.due_at) == ("released", minute(25), None)
    assert last_event(released) == (minute(25), "released", "ci", "declared")
    reopened = open_case(ORPHAN.id, released, minute(30))
    assert (reopened.stack_id, reopened.opened_at) == (ORPHAN.id, minute(30))
    assert (reopened.keep, reopened.history) == (kept.keep, released.history)


def test_a_judgement_puts_a_case_in_the_state_that_its_keep_or_rule_calls_for(case):
    kept = decisions.keep(case, timedelta(days=1), ANN)
    assert judged(open_case(ORPHAN.id, kept, minute(30))).state is State.KEPT
    assert judged(case, terms=Terms()).state is State.REPORTED


def test_use_is_measured_from_the_clock_unless_that_is_about_to_be_cleared(case):
    same = Evidence(stack=ORPHAN, standing=standing("A B", "A"), terms=TERMS, findings=())
    assert quarantined_since(case, same) == minute(10)
    assert quarantined_since(case, replace(same, terms=Terms())) is None
