"""The threads that a scan runs on. Events order them, so nothing is timed."""

import threading
from functools import partial

import pytest

from chalicelib.aws.cloud import Cloud
from chalicelib.parallel import ahead, on_threads
from chalicelib.scan import listing
from chalicelib.scan.listers import Listers
from orgsim.generate import generate
from tests.support.gateway import DirectGateway


def test_regions_in_use_go_first_even_if_that_is_learnt_while_they_wait():
    listers, release, order = Listers(threads=1), threading.Event(), []
    started = threading.Event()
    listers.submit("first", lambda: started.set() or release.wait())
    started.wait()
    asked = ["empty 1", "used 2", "other 3", "empty 4", "used 5"]
    futures = [listers.submit(name.split()[0], partial(order.append, name)) for name in asked]
    listers.regions_in_use.add("used")
    assert futures.pop(3).cancel()
    release.set()
    for future in futures:
        future.result()
    assert order == ["used 2", "used 5", "empty 1", "other 3"]


def test_a_scan_learns_which_regions_are_in_use(monkeypatch):
    world, listers = generate(3, seed=1), Listers(threads=2)
    monkeypatch.setattr(listing, "_listers", listers)
    listing.scan_organization(Cloud(DirectGateway(world)))
    assert listers.regions_in_use == {r for (_, r), stacks in world.stacks.items() if stacks}


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_a_failure_reaches_the_caller_and_leaves_the_threads_usable(error):
    def fail(_):
        raise error

    listers = Listers(threads=1)
    with pytest.raises(error):
        on_threads(fail, ["a", "b"], listers.submit)
    assert on_threads(str.upper, ["a", "b"], listers.submit) == ["A", "B"]


def test_items_are_produced_unasked_and_a_failure_comes_after_them():
    produced = threading.Event()

    def items():
        yield from (1, None)
        produced.set()
        raise ValueError("the second page")

    early = ahead(items())
    assert produced.wait(60)
    assert (next(early), next(early)) == (1, None)
    with pytest.raises(ValueError, match="second page"):
        next(early)
