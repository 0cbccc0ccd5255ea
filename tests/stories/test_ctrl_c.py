"""After Ctrl-C nothing more is deleted or switched off, and a later run loses nothing."""

import threading
from concurrent import futures

import pytest

from chalicelib import parallel
from chalicelib.jobs.sweep import sweep
from chalicelib.table.memory import MemoryTable
from tests.promises.hooks import DELETE, HookedTable, once, records
from tests.steps.suspend.scene import Scene
from tests.support.interrupting import heeding_ctrl_c, press_ctrl_c
from tests.support.org import Org

pytestmark = pytest.mark.one_way("command")


def stopped_sweep(org):
    """Returns the ids of the stacks that it says it began to delete."""
    begun = []
    org.wait(minutes=1)
    with heeding_ctrl_c(), pytest.raises(KeyboardInterrupt):
        sweep(org.janitor(on_deletion=begun.append))
    return begun


@pytest.fixture
def org():
    org = Org(table=HookedTable(MemoryTable()))
    org.orphan("A B C")
    org.sweep()
    return org


def test_the_request_that_is_on_its_way_is_the_last(org):
    org.gateway.once_before(DELETE, press_ctrl_c)
    assert stopped_sweep(org) == [org["A"].id]
    assert org.cases() == {"A": "deleting", "B": "quarantined", "C": "quarantined"}
    org.sweep()
    assert org.deleted == ["A", "B", "C"]


def test_before_the_commit_it_leaves_no_trace(org):
    org.gateway.once_before("sts:AssumeRole", press_ctrl_c, lambda call: "Policy" in call.params)
    assert stopped_sweep(org) == org.deleted == []
    assert "deleting" not in {entry.action for entry in org.audit()}


def test_a_deletion_that_is_committed_and_not_sent_is_taken_back_at_once(org):
    once(org.table.after, lambda call: records(call, "deleting"), press_ctrl_c)
    assert stopped_sweep(org) == org.deleted == []
    assert org.case("A").history[-1].action == "withdrawn"
    org.keep("A")
    org.sweep()
    assert org.deleted == ["B", "C"]


def test_other_accounts_threads_stop_too(org):
    org.orphan("dev/D", "blog")
    org.pause()
    org.sweep()
    org.resume()
    both = threading.Barrier(2, action=press_ctrl_c, timeout=60)
    org.table.after.append(lambda call: records(call, "deleting") and both.wait())
    assert stopped_sweep(org) == org.deleted == []
    assert set(org.cases().values()) == {"quarantined"}


@pytest.mark.parametrize("action", ["events:DescribeRule", "events:DisableRule"])
def test_nothing_more_is_switched_off_and_the_next_run_does_the_rest(action):
    scene, then = Scene(), []

    def stop():
        press_ctrl_c()
        then.append(len(scene.gateway.calls))

    scene.gateway.once_before(action, stop)
    stopped_sweep(scene)
    assert [c for c in scene.gateway.calls[then[0] :] if "suspend" in (c.role or "")] == []
    assert scene.case("Old").suspended_at is None
    scene.suspended().release()
    scene.tick()
    assert scene.is_back_on


def test_it_reaches_the_threads_that_run_on_after_another_has_failed(monkeypatch):
    started, draining, told = threading.Event(), threading.Event(), []
    monkeypatch.setattr(parallel, "wait", lambda left: (draining.set(), futures.wait(left)))

    def fail():
        assert started.wait(60)
        raise ValueError

    def run_on():
        started.set()
        assert draining.wait(60)
        press_ctrl_c()
        told.append(True)

    with heeding_ctrl_c(), pytest.raises(KeyboardInterrupt):
        parallel.in_parallel(lambda work: work(), [fail, run_on], 2)
    assert told
