"""When a suspension is undone, and what switching off and on does to a case."""

from dataclasses import replace
from datetime import timedelta, timezone

import pytest

from chalicelib.cases.journal import Change, Journal
from chalicelib.judge.findings.switched_on import certainly_made, switched_on
from chalicelib.model.case import Decision, Keep, State
from chalicelib.model.finding import Code, finding
from chalicelib.model.organization import Account
from chalicelib.policy.schema import Policy
from chalicelib.resources.switches import Switch
from chalicelib.steps.suspend import progress
from tests.support.cases import ANNS, DATA_LOSS, IN_USE, NOW, RULE, due, last_event
from tests.support.values import ACCOUNT, minute, stack

RULES = [RULE | {"suspend": True}, {"name": "b", "action": "report"}]
POLICY = Policy(rules=RULES)
BUSY = finding(Code.BUSY, "A deploy is under way.")
TICK = Change(Switch("rule", "Tick", "tick"), "ENABLED", minute(10))
WORKER = Change(Switch("function", "Worker", "worker"), "5", minute(11))
BOTH = ("Tick (rule)", "Worker (function)")


def case_of(terms=None, **fields):
    return due({"suspend": True} | (terms or {}), **fields)


def journal_of(**fields):
    usual = {"round": 0, "opened_at": minute(10), "changes": (TICK, WORKER)}
    return Journal(stack_id=stack("B").id, **usual | fields)


def reason(case, journal=None, **sections):
    policy = Policy(rules=RULES, **sections)
    return progress.reason_to_switch_on(
        case, journal or journal_of(), policy, Account(ACCOUNT), NOW
    )


@pytest.mark.parametrize(
    ("case", "why"),
    [
        (case_of(), None),
        (case_of(state=State.DELETING, findings=(IN_USE,)), None),
        (case_of(findings=(BUSY,)), None),
        (case_of(findings=(DATA_LOSS,), approvals=(ANNS,)), None),
        (case_of(state=State.RELEASED), "the case is released"),
        (case_of(keep=Keep(minute(200), Decision("ann", NOW))), "ann is keeping it"),
        (case_of({"suspend": False}), "the rule has changed"),
        (case_of({"approvals": 5}), "the rule has changed"),
        (case_of(round=1), "its quarantine has started again"),
        (case_of(findings=(IN_USE,)), "it is blocked by in-use"),
        (case_of(findings=(DATA_LOSS,)), "nobody has approved data-loss"),
        (case_of(consumers=(stack("A").id,)), "it is used by A"),
    ],
)
def test_a_stack_stays_off_only_while_it_is_heading_for_deletion(case, why):
    assert reason(case) == why


@pytest.mark.parametrize("sections", [{"exclude": {"accounts": ACCOUNT}}, {"regions": "eu-west-1"}])
def test_a_stack_that_the_policy_leaves_out_is_restored(sections):
    assert reason(case_of(), **sections) == "the policy now leaves it out"
    assert reason(case_of(), regions="us-east-1") is None


def test_a_restoration_once_begun_is_finished():
    assert reason(case_of(), journal_of(restoring="why")) == "why"


def test_a_passing_block_is_borne_for_an_hour_from_when_it_was_first_seen():
    busy = case_of(findings=(BUSY,))
    for first, why in ((41, None), (40, "it is blocked by busy")):
        journal = progress.with_doubt_noted(journal_of(), busy, minute(first))
        journal = progress.with_doubt_noted(journal, busy, NOW)
        assert reason(busy, journal) == why
    assert progress.with_doubt_noted(journal, case_of(), NOW) == journal_of()


@pytest.mark.parametrize(
    ("since", "journal", "now", "made"),
    [
        (minute(11), journal_of(), NOW, [TICK, WORKER]),
        (minute(11), journal_of(), minute(12), [TICK]),
        (None, journal_of(changes=(TICK, TICK, WORKER)), NOW, [TICK, TICK]),
        (minute(11), journal_of(restoring="why"), NOW, []),
        (minute(11), journal_of(round=1), NOW, []),
    ],
)
def test_only_a_change_that_must_be_showing_can_have_been_undone(since, journal, now, made):
    assert certainly_made(case_of(suspended_at=since), journal, now) == made


def test_consent_to_one_switching_on_covers_no_other():
    changes = (TICK, WORKER, replace(WORKER, at=NOW))
    found = [switched_on(change) for change in changes]
    assert len({f.concerns for f in found}) == 3
    assert all(c.startswith("changed-since-drop:switched on: ") for f in found for c in f.concerns)
    assert "Tick (rule)" in found[0].message


def test_a_suspension_is_counted_on_the_utc_day_and_lists_what_may_be_off(far_from_utc):
    now = NOW.astimezone(timezone(timedelta(hours=-12)))
    begun = progress.begin(case_of(), iter(BOTH), now)
    assert (begun.switched_off, begun.suspension_counted_on) == (BOTH, NOW.date())
    assert begun.awaits_suspension
    assert last_event(begun)[:2] == (NOW, "suspending")
    assert " and ".join(BOTH) in begun.history[-1].detail
    assert progress.interrupt(begun, journal_of(changes=(TICK,))).switched_off == BOTH[:1]


def test_the_quarantine_runs_from_the_end_of_the_switching_off_until_a_restoration_begins():
    done = progress.finish(case_of(setback="denied"), iter([TICK, WORKER]), iter(["Db"]), NOW)
    assert (done.switched_off, done.left_running, done.setback) == (BOTH, ("Db",), None)
    assert (done.quarantine_ends, done.awaits_suspension) == (minute(160), False)
    at, action, _, detail = last_event(done)
    assert (at, action) == (NOW, "suspended")
    assert detail.endswith("Worker (function), which was 5; left running Db")
    undoing = progress.begin_switching_on(done)
    assert (undoing.suspended_at, undoing.left_running, undoing.switched_off) == (None, (), BOTH)


@pytest.mark.parametrize(
    ("switch", "deployed_as_off", "stays"),
    [
        (TICK.switch, ["Tick"], True),
        (TICK.switch, ["Other"], False),
        (replace(TICK.switch, declared_off=True), ["Tick"], False),
        (Switch("auto scaling", "Api", "api"), ["Api"], False),
    ],
)
def test_only_a_later_deploy_keeps_a_switch_off(switch, deployed_as_off, stays):
    assert progress.is_meant_to_stay_off(switch, deployed_as_off) is stays


@pytest.mark.parametrize(
    ("outcome", "details"),
    [("gone", []), ("put back", ["why; Worker (function): gone; Tick (rule): put back"])],
)
def test_a_restoration_is_recorded_unless_everything_has_gone(outcome, details):
    changes = (replace(TICK, outcome=outcome), replace(WORKER, outcome="gone"))
    journal = journal_of(changes=changes, restoring="why")
    restored = progress.finish_switching_on(case_of(switched_off=BOTH), journal, NOW)
    assert restored.switched_off == ()
    assert [(e.at, e.action, e.detail) for e in restored.history] == [
        (NOW, "restored", detail) for detail in details
    ]


def test_what_could_not_be_put_back_is_flagged_and_recorded_once():
    waiting = progress.still_off(case_of(), journal_of(), {}, NOW)
    assert (waiting.switched_off, waiting.history) == (BOTH, ())
    assert not progress.is_wrongly_off(waiting)
    assert progress.is_wrongly_off(replace(waiting, state=State.KEPT))
    failures = {BOTH[0]: "denied"}
    stuck = progress.still_off(waiting, journal_of(), failures, NOW)
    assert progress.is_wrongly_off(stuck)
    assert last_event(stuck)[:2] == (NOW, "restore-failed")
    assert "Tick (rule): not yet put back: denied" in stuck.history[-1].detail
    assert progress.still_off(stuck, journal_of(), failures, NOW) == stuck
