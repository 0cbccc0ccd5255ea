"""Sweeps against publishes, pauses and keeps, with the emulator's DynamoDB as the judge."""

import threading
from contextlib import suppress
from datetime import timedelta
from itertools import count

import pytest

from chalicelib.cases.decisions import RefusedError
from chalicelib.jobs.sweep import sweep
from chalicelib.parallel import in_parallel
from tests.promises.hooks import DELETE, HookedTable, hooked, records
from tests.promises.trouble import MOMENTS
from tests.support.org import NO_LIMITS, Org


def declare(org, name):
    return not org.begin(name, f"wants-{name}").deleting


def keep(org, name):
    with suppress(RefusedError):
        return bool(org.keep(name))
    return False


def pause(org, name):
    org.pause(name)
    return org.case(name).state != "deleting"


def forbid(org, name):
    org.policy({"name": "no", "action": "report", "match": {"apps": [name]}}, {})
    return org.case(name).state != "deleting"


@pytest.mark.parametrize("rival", [declare, keep, pause, forbid])
def test_whoever_gets_in_before_the_commit_wins_and_anyone_later_is_too_late(dynamo, rival):
    """The rival acts before each call in turn, from the end of the re-check to DeleteStack."""
    org = Org(table=HookedTable(dynamo))
    for step in count():
        name, calls, seen = f"S{step}", [], {}
        org.deploy(name, name)
        org.retire(name)
        org.sweep()

        def interfere(call, name=name, calls=calls, seen=seen, step=step):
            if not seen and (calls or MOMENTS["the act role"](call)):
                calls.append(call)
                if len(calls) > step:
                    seen["at"] = call
                    seen["in time"] = rival(org, name)

        with hooked(org, "before", interfere):
            org.tick()
        if seen["at"].action == DELETE:
            break
        assert (seen["in time"], org.deleted) == (True, [])
        if rival is forbid:  # The next policy would let it go.
            org.destroy(name)
    assert records(calls[-2], "deleting")
    assert (seen["in time"], org.deleted) == (False, [name])


def test_three_sweeps_racing_publishes_pauses_and_keeps_delete_only_what_nobody_saved(dynamo):
    org = Org(table=dynamo)
    org.policy(limits=NO_LIMITS)
    names = [f"S{number}" for number in range(12)]
    for name in names:
        org.deploy(name, name)
        org.retire(name)
    org.sweep()
    org.wait(minutes=1)
    org.world.deletion_seconds = 3600
    begun = threading.Event()
    org.gateway.once_before(DELETE, begun.set)

    def save(rival, some):
        assert begun.wait(timeout=120)
        return [name for name in some if rival(org, name)]

    def run():
        sweep(org.janitor(), wait=timedelta(0))
        return []

    rivals = [
        lambda: save(declare, names[1::4]),
        lambda: save(keep, names[2::4]),
        lambda: save(pause, names[3::4]),
    ]
    results = in_parallel(lambda work: work(), [run, run, run, *rivals], workers=6)
    saved = {name for some in results for name in some}
    org.wait(hours=2)
    org.sweep(2)
    assert len(org.deleted) == len(set(org.deleted))
    assert set(names[::4]) <= set(org.deleted) <= set(names) - saved
    cleared = [entry.stack_id for entry in org.audit() if entry.action == "deleting"]
    assert set(cleared) >= {org[name].id for name in org.deleted}
