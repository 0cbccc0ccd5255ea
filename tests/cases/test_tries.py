"""Tries that come to nothing, stale reads, and a waived cycle."""

from dataclasses import replace
from datetime import timedelta

import pytest

from chalicelib.cases.decisions import waive
from chalicelib.cases.gate import awaits_reads, consumers_to_await, settle
from chalicelib.cases.lifecycle import set_back
from chalicelib.model.case import Decision, Stall, State
from chalicelib.model.finding import Code, finding
from chalicelib.model.wait import WaitKind
from chalicelib.policy.brakes import Brakes
from chalicelib.policy.controls import Pauses
from chalicelib.policy.schema import Policy
from chalicelib.steps.delete.attempts import follow, take_back
from tests.support.cases import IN_USE, NOW, attempt, due
from tests.support.values import stack

FRESH = Brakes(Policy(), Pauses())
STALE = replace(FRESH, reads_are_stale=True)
HOUR = timedelta(hours=1)


@pytest.mark.parametrize(
    ("case", "brakes", "awaits"),
    [
        (due(due_at=NOW), STALE, True),
        (due(due_at=NOW), FRESH, False),
        (due(due_at=NOW + HOUR), STALE, False),
        (due({"approvals": 1}, due_at=NOW), STALE, False),
        (due(due_at=NOW, barred_run="run"), STALE, False),
    ],
)
def test_only_a_case_that_nothing_else_holds_awaits_reads(case, brakes, awaits):
    assert awaits_reads(case, brakes, "run", NOW) is awaits


def test_tries_grow_rarer_and_stale_reads_bring_none_forward():
    case, waits = due(), []
    for _ in range(4):
        case = settle(set_back(case, "no role", "run"), STALE, "run", NOW)
        waits.append((case.due_at - NOW) / HOUR)
    assert waits == [1, 2, 4, 8]
    assert settle(case, STALE, "next", case.due_at).wait_kind is WaitKind.READS


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({"sent": False}, State.QUARANTINED),
        ({"sent": True}, State.DELETING),
        ({"sent": False, "stall": Stall.RESENT}, State.DELETING),
    ],
)
def test_only_a_request_that_nobody_has_sent_is_taken_back(fields, state):
    assert take_back(due(state=State.DELETING, attempt=attempt(**fields)), NOW).state is state


@pytest.mark.parametrize(("before", "barred"), [(0, "opener"), (1, "run")])
def test_a_request_that_lapses_twice_is_a_setback(before, barred):
    unsent = due(state=State.DELETING, attempt=attempt(sent=False), setbacks=before)
    case = follow(unsent, stack("B"), (), "run", NOW + HOUR)
    assert (case.state, case.setbacks, case.barred_run) == ("quarantined", before + 1, barred)


@pytest.mark.parametrize(("code", "awaited"), [("cannot-delete", ["x"]), ("in-use", ["m", "x"])])
def test_only_waiving_a_cycle_sends_a_stack_ahead_of_its_members(code, awaited):
    findings = (finding(Code.CANNOT_DELETE, "It is in a cycle."), IN_USE)
    case = due(findings=findings, consumers=("m", "x"), cycle=("m",))
    assert consumers_to_await(waive(case, code, Decision("ann", NOW, "known"))) == awaited
