"""What a deployment declares and has dropped, after any run of manifests."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chalicelib.deployments.recording import forget_vanished, record
from chalicelib.model.manifest import DeclaredStack, Kind, Manifest
from chalicelib.model.organization import Account, AccountScan
from tests.support.values import ACCOUNT, REGION, key, ledger_after, minute, published, stack


def declared(ledger):
    return " ".join(sorted(key.name for key in ledger.declared))


def dropped(ledger):
    return " ".join(sorted(claim.stack.key.name for claim in ledger.claims if claim.drop_id))


def only_drop(ledger):
    [drop] = ledger.drops.values()
    return drop


@pytest.mark.parametrize(
    ("manifests", "declares", "drops"),
    [
        pytest.param(["A B", "A"], "A", "B", id="a completed manifest drops"),
        pytest.param(["A B", "pending: A"], "A B", "", id="a pending one does not"),
        pytest.param(["A", "pending: A B"], "A B", "", id="a pending one declares"),
        pytest.param(["A B", "A", "pending: A B"], "A B", "", id="a revert declares again"),
        pytest.param(["A", "pending: A B", "A"], "A", "B", id="an abandoned deploy is superseded"),
        pytest.param(["A B", "delete-first: A C"], "A C", "B", id="delete-first drops at once"),
        pytest.param(["A", "pending: B", "retirement:"], "", "A B", id="retirement drops all"),
        pytest.param(["A", "retirement:", "A"], "A", "", id="a retired deployment can return"),
        pytest.param(
            ["pending: A", "pending: A X", "A X", "A"],
            "A X",
            "",
            id="an older deploy that ends later drops nothing",
        ),
        pytest.param(
            ["pending: A X", "pending: A", "A", "A X"],
            "A X",
            "",
            id="an older deploy that ends later protects its own",
        ),
        pytest.param(
            ["A B", "pending: A", "pending: A C", "A"],
            "A C",
            "B",
            id="a deploy begun since is still under way",
        ),
        pytest.param(
            ["pending: A", "A", "pending: A X", "A X", "pending: A", "A"],
            "A",
            "X",
            id="a revert with its own pending is the newest",
        ),
    ],
)
def test_what_is_declared_and_dropped(manifests, declares, drops):
    ledger = ledger_after(*manifests)
    assert (declared(ledger), dropped(ledger)) == (declares, drops)


def test_content_that_keeps_arriving_late_is_taken_for_a_revert():
    ledger = ledger_after("pending: A", "A", "A X", "A")
    assert declared(published(ledger, "A", at=minute(60))) == "A X"
    assert declared(published(ledger, "A", at=minute(60 * 25))) == "A"


def test_a_publisher_with_a_slow_clock_cannot_reorder_history():
    ledger = published(ledger_after("A"), "A B", at=minute(-60))
    assert ledger.last_published.published_at > minute(0)
    assert declared(ledger) == "A B"


def test_publishing_the_same_again_keeps_the_first_drop():
    assert only_drop(ledger_after("A B C", "A B", "A B")).publication.published_at == minute(1)


@pytest.mark.parametrize(
    ("manifests", "mass"),
    [
        (["A B", "A"], None),
        (["A B C", "A"], "2 of the deployment's 3 stacks"),
        (["A B C", "pending: A D E F G", "A D E F G"], "2 of the deployment's 3 stacks"),
        (["A B C@eu-west-1", "A B"], f"all that the deployment had in {ACCOUNT}/eu-west-1"),
        (["A B C", "retirement:"], None),
    ],
)
def test_a_mass_drop_is_more_than_half_or_a_whole_place(manifests, mass):
    assert only_drop(ledger_after(*manifests)).mass == mass


def test_a_deploys_own_pending_manifest_does_not_hide_what_it_added():
    assert only_drop(ledger_after("A Old", "pending: A New", "A New")).added == (key("New"),)


def test_a_pending_publish_renews_a_ttl_and_a_completed_one_without_ends_it():
    day = timedelta(days=1)
    ledger = published(ledger_after("A"), "A", ttl=day)
    assert published(ledger, "A", Kind.PENDING, minute(30)).expires_at == minute(30) + day
    assert published(ledger, "A").expires_at is None


@pytest.mark.parametrize(
    ("regions", "days", "remembered"),
    [
        pytest.param({REGION: ()}, 31, "", id="long gone"),
        pytest.param({REGION: ()}, 29, "B", id="lately dropped"),
        pytest.param({REGION: (stack("B"),)}, 31, "B", id="still there"),
        pytest.param({REGION: (stack("Other", alias="B"),)}, 31, "B", id="there by its alias"),
        pytest.param({}, 31, "B", id="its region was not read"),
    ],
)
def test_a_dropped_name_is_forgotten_only_when_long_gone(regions, days, remembered):
    now = minute(0) + timedelta(days=days)
    ledger = forget_vanished(
        ledger_after("A B", "A"), AccountScan(Account(ACCOUNT), now, regions), now
    )
    assert (declared(ledger), dropped(ledger)) == ("A", remembered)


@given(st.lists(st.tuples(st.booleans(), st.frozensets(st.sampled_from("ABC"), min_size=1))))
def test_whatever_the_design_calls_declared_is_declared_and_no_name_is_lost(history):
    began, completed, pending = {}, [], []
    for time, (is_pending, names) in enumerate(history):
        if is_pending:
            began[names] = time
        (pending if is_pending else completed).append((began.get(names, time), names))
    newest, wanted = max(completed, default=(-1, frozenset()))
    wanted = wanted.union(*(names for time, names in pending if time > newest))

    ledger = ledger_after(*("pending:" * p + " ".join(sorted(names)) for p, names in history))
    assert wanted <= set(declared(ledger).split())
    assert {c.stack.key.name for c in ledger.claims} == {n for _, names in history for n in names}


def test_a_publication_says_who_published_what_and_the_last_twenty_are_kept():
    manifest = Manifest(app_id="shop", stacks=(DeclaredStack(key("A")),), commit="c", ci_url="u")
    ledger = record(ledger_after(*["A"] * 30), manifest, "someone", "id", minute(30))
    last = ledger.last_published
    assert (last.publisher, last.stack_count, last.commit, last.ci_url) == ("someone", 1, "c", "u")
    assert [p.published_at for p in ledger.recent] == [minute(n) for n in range(11, 31)]


def test_a_name_that_is_declared_again_remembers_its_earlier_drop():
    claims = ledger_after("A B", "A", "A B", "A B", "A").claims
    assert [claim.earlier_drop_at for claim in claims] == [None, minute(1)]


def test_a_publish_that_is_repeated_is_not_late():
    assert ledger_after("pending: A", "A", "A").copies[0].others == ()


def test_content_is_late_since_it_first_arrived_late():
    ledger = published(ledger_after("pending: A", "A", "A X", "A"), "A", at=minute(60 * 20))
    assert declared(published(ledger, "A", at=minute(60 * 24 + 3))) == "A X"
    assert declared(published(ledger, "A", at=minute(60 * 24 + 4))) == "A"


def test_it_is_the_oldest_starts_that_are_forgotten():
    ledger = ledger_after(*(f"pending: S{number}" for number in range(220)))
    assert sorted(ledger.copies[0].starts.values()) == [minute(number) for number in range(20, 220)]


@pytest.mark.parametrize(
    ("newer", "kind", "newers_days", "days"),
    [("A B", Kind.COMPLETED, 0, 0), ("A B", Kind.COMPLETED, 1, 2), ("", Kind.RETIREMENT, 0, 2)],
)
def test_a_late_manifest_brings_no_ttl_to_a_deployment_that_has_none(
    newer, kind, newers_days, days
):
    ledger = published(ledger_after("pending: A"), newer, kind, ttl=timedelta(newers_days) or None)
    assert published(ledger, "A", ttl=timedelta(2)).copies[0].ttl == (timedelta(days) or None)
