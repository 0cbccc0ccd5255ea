"""Which copy a manifest continues, and so what it can drop."""

from dataclasses import replace
from datetime import timedelta

import pytest

from chalicelib.deployments.ledger import Ledger
from chalicelib.deployments.receipts import rehearsed
from chalicelib.deployments.recording import record, transferred
from chalicelib.model.manifest import DeclaredStack, Kind, Manifest
from chalicelib.model.stack import Target
from tests.support.values import CI, key, minute

LAPTOP = CI.replace("/ci", "/admin")


def manifest_of(text):
    """Such as "A B", or "pending c1 dirty laptop replace: A B" with any of those words."""
    how, _, names = text.rpartition(":")
    words = how.split()
    return Manifest(
        app_id="shop",
        stacks=tuple(DeclaredStack(key(name)) for name in names.split()),
        kind=next((kind for kind in Kind if kind in words), Kind.COMPLETED),
        commit=next((word for word in words if word[1:].isdigit()), None),
        uncommitted="dirty" in words,
        replace="replace" in words,
        ttl=timedelta(days=1) if "ttl" in words else None,
        copy=next((int(word) for word in words if word.isdigit()), None),
    )


def after(*manifests, ledger=None):
    ledger = ledger or Ledger(app_id="shop", deployment="default", owner=CI)
    for text in manifests:
        publisher, number = LAPTOP if "laptop" in text else CI, len(ledger.recent)
        ledger = record(ledger, manifest_of(text), publisher, str(number), minute(number))
    return ledger


def dropped(ledger):
    """With a question mark after each name that a person must decide on."""
    claims = sorted((c for c in ledger.claims if c.drop_id), key=lambda claim: claim.stack.key)
    return " ".join(c.stack.key.name + "?" * ledger.drops[c.drop_id].may_be_a_copy for c in claims)


TWO = ("c1: S Dev Old", "c1: S Prod")
NESTED = ("c1: S T Tools", "c1: S T")
STORIES = {
    "one commit, two lists": (TWO, ""),
    "one commit, a shorter list": (NESTED, ""),
    "one commit, a longer list, then the first": (["c1: S", "c1: S Tools", "c2: S"], ""),
    "only the stack asked for": (["c1: A", "c1: B", "c1: C", "c2: A", "c3: C", "c4: D"], ""),
    "prod lags a commit behind": (["c1: S Dev", "c2: S Dev", "c1: S Prod"], ""),
    "side by side at a new commit": (
        ["c1: S Dev", "pending c2: S Prod", "pending c2: S Dev", "c2: S Prod", "c2: S Dev"],
        "",
    ),
    "side by side, then a removal": (
        ["S Dev Old", "pending c2: S Prod", "c2: S Dev Old", "c2: S Prod", "c3: S Dev"],
        "Old",
    ),
    "prod's first deploy stays pending": (
        ["c1: S Dev Old", "pending c2: S Prod", "c2: S Dev Old", "c3: S Dev"],
        "Old",
    ),
    "prod takes up a stack of dev's, and both remove one": (
        ["c1: S Old Dev Cache", "c1: S Old Prod", "c2: S Dev Cache", "c2: S Prod Cache"],
        "Old?",
    ),
    "an uncommitted removal": (["c1: A B", "c1 dirty: A"], "B"),
    "an uncommitted addition, undone": (["c1 dirty: A B", "c1: A"], "B"),
    "a rollback to an earlier commit": (["c1: A", "c2: A B", "c1: A"], "B"),
    "the same names in another region": (["A B", "A@eu-west-1 B@eu-west-1"], ""),
    "some of them, beside a shared stack": (["S A Tools", "S A@eu-west-1"], ""),
    "other names in another region": (["Dev", "Prod@eu-west-1"], ""),
    "a removal in one region": (["A B", "A@eu-west-1 B@eu-west-1", "A"], "B"),
    "a rename in one region": (["A", "A@eu-west-1", "B"], "A?"),
    "another role's list": (["A B", "laptop: A"], ""),
    "another role's removal": (["A", "laptop: A B C", "laptop: A B"], "C"),
    "a removal that another role still names": (["A B", "laptop: A B", "A"], ""),
    "until that role retires": (["A B", "laptop: A B", "A", "laptop retirement:"], "B"),
    "a removal from dev": ([*TWO, "c2: S Dev"], "Old"),
    "an uncommitted removal from dev": ([*TWO, "c1 dirty: S Dev"], "Old"),
    "a shared stack that one copy lacks": ([*TWO, "c2: Dev Old"], ""),
    "a shared stack that both lack": ([*TWO, "c2: Dev Old", "c3: Prod"], "S"),
    "a list that could be either copy": ([*TWO, "c2: S"], ""),
    "a third copy": ([*TWO, "c2: S Dev Old", "c2: S Test"], ""),
    "dev takes up prod's stacks": (["c1: S Dev", "c1: S X Y Prod", "c2: S X Y Dev"], ""),
    "a removal from the longer list": (["c1: S", "c1: S Tools Old", "c2: S Tools"], "Old"),
    "the shorter list loses a shared stack first": ([*NESTED, "c2: S", "c3: S Tools"], "T"),
    "the shorter list follows an addition": ([*NESTED, "c2: S T N Tools", "c3: S T N"], ""),
    "the shorter list reverts a removal": ([*NESTED, "c2: S", "c3: S T"], ""),
    "a rename or a copy": (["S Dev", "S Prod"], "Dev?"),
    "the first list comes back": (["S Dev", "S Prod", "S Dev"], ""),
    "and neither drops the other again": (["S Dev", "S Prod"] * 3, ""),
    "it comes back with a removal": (["S Dev Old", "S Prod", "pending: S Dev", "S Dev"], "Old"),
    "it comes back with an addition": (["S Dev", "S Prod", "S N Prod", "S N Dev"], ""),
    "three lists take turns": (["S A", "S B", "S C", "S A", "S B", "S C"], ""),
    "the second lags a commit behind": (["c1: S A", "c2: S B", "c3: S A", "c1: S B", "c4: B"], ""),
    "a copy whose deploy never completed": (["S Dev", "pending: S Prod", "S Dev"], "Prod?"),
    "a straggler is no copy": (
        ["pending: S A", "pending: S B", "S B", "S A", "pending: S B", "S B"],
        "A?",
    ),
    "a retired copy that returns": ([*TWO, "1 retirement:", "c2: S Dev Old"], ""),
    "one copy is retired alone": ([*TWO, "1 retirement:"], "Dev Old"),
    "a retirement ends every copy": ([*TWO, "retirement:"], "Dev Old Prod S"),
    "a retired deployment starts afresh": (["A", "retirement:", "A", "A B", "A"], "B"),
    "a confirmed rename": (["S Old", "replace: S New"], "Old"),
    "a rename confirmed afterwards": (["S Old", "S New", "replace: S New"], "Old"),
    "a rename, then a retirement": (["S Old", "S New", "retirement:"], "New Old S"),
    "a confirmed move": (["A", "pending: A@eu-west-1", "replace: A@eu-west-1"], "A"),
    "replacing from the same commit": (["c1: A B", "c1 replace: A"], "B"),
    "replacing every copy": ([*TWO, "replace: S"], "Dev Old Prod"),
    "replacing spares other roles": (["A B", "laptop: A C", "laptop replace: A"], "C"),
    "replacing spares a deploy begun since": (["pending: A", "pending: B", "replace: A"], ""),
}


@pytest.mark.parametrize(("manifests", "drops"), STORIES.values(), ids=STORIES)
def test_what_is_dropped(manifests, drops):
    ledger = after(*manifests)
    assert dropped(ledger) == drops
    assert ledger.declared == {key for copy in ledger.copies for key in copy.declared}


def copies(ledger):
    return [" ".join(sorted(key.name for key in copy.declared)) for copy in ledger.live_copies]


LISTS = {
    "a pending list finds its own copy": ([*TWO, "pending: S", "S"], ["Dev Old S", "Prod S", "S"]),
    "one with the marks of both is neither": (
        ["c1: S Dev Old", "c1: S Prod Jobs", "S Dev Prod"],
        ["Dev Old S", "Jobs Prod S", "Dev Prod S"],
    ),
    "one that shares nothing takes over no copy": (["c1: S", "c1: S T", "X"], ["S", "S T", "X"]),
    "a stray pending list leaves with its commit": (
        ["c1: S Dev", "pending c2: S Prod", "c2: S Dev", "c2: S Prod X"],
        ["Dev S", "Prod S", "Prod S X"],
    ),
    "and the copy keeps its other commits": (
        ["c1: S Dev", "pending c2: S Prod", "c2: S Dev", "c1: S Dev X"],
        ["Dev S", "Prod S", "Dev S X"],
    ),
    "a pending list of another commit is no stray": (
        ["c1: S", "pending c2: S A B", "pending c3: S X Y Z", "pending c3: S"],
        ["A B S", "S X Y Z"],
    ),
    "a ttl on another list": (["S", "ttl: S Pr"], ["S", "Pr S"]),
    "a ttl on a list that was announced without": (
        ["S", "pending: S Pr", "ttl: S Pr"],
        ["Pr S", "Pr S"],
    ),
    "a ttl on the same list": (["S", "ttl: S"], ["S"]),
    "a straggler with a ttl": (["ttl: A", "pending ttl: A B", "A", "ttl: A B"], ["A B"]),
    "a first ttl after two tries without": (["pending: A B", "pending: A", "ttl: A"], ["A"]),
    "a ttl beside a list that never completed": (["pending: A", "ttl: B"], ["A", "B"]),
    "a preview changes": (["ttl: A B", "ttl: A C"], ["A C"]),
    "a preview grows, announced without its ttl": (["ttl: A", "pending: A B"], ["A B"]),
    "a lasting list after a preview": (["ttl: S Pr", "pending: S Prod"], ["Pr S", "Prod S"]),
    "a returning list protects all that it had until it completes": (
        ["S Dev Old", "S Prod", "pending: S Dev"],
        ["Prod S", "Dev Old S"],
    ),
    "but not what was really removed": (
        ["S Dev Gone", "S Dev", "S Prod", "pending: S Dev"],
        ["Prod S", "Dev S"],
    ),
    "a renamed stack that is added again": (["S A", "S B", "S A B"], ["A B S"]),
    "a removal after a rename": (["S T A", "S T B", "S B"], ["B S"]),
    "another role's former list": (["S A", "laptop: S A", "laptop: S B", "S C", "S"], ["S", "B S"]),
    "a sibling's former list": (
        [*TWO, "S Dev New", "S Prod X", "S Prod Old"],
        ["Dev New S", "Old Prod S"],
    ),
    "a retired list that lay within another": (
        ["c1: S T", "c1: S", "2 retirement:", "S"],
        ["S T", "S"],
    ),
}


@pytest.mark.parametrize(("manifests", "lists"), LISTS.values(), ids=LISTS)
def test_which_copies_there_are(manifests, lists):
    ledger = after(*manifests)
    assert copies(ledger) == lists
    assert len({copy.number for copy in ledger.copies}) == len(ledger.copies)
    assert {copy.owner for copy in ledger.copies} <= {CI, LAPTOP}


def test_confirming_a_rename_settles_no_other_roles():
    assert dropped(after("laptop: L Old", "laptop: L New", "A", "replace: B")) == "A Old?"


def test_a_stack_that_another_stage_has_stays_until_it_is_told_otherwise():
    moved = replace(manifest_of("Api"), in_other_stages=(Target(None, None, "Db"),))
    assert dropped(record(after("Api Db Old"), moved, CI, "next", minute(9))) == "Old"


def test_a_transfer_joins_the_lists_with_the_longer_ttl_only_if_both_have_one():
    def ttl(*manifests):
        (copy,) = transferred(after(*manifests), None, LAPTOP).copies
        return copy.ttl

    assert (ttl("ttl: A", "laptop ttl: A"), ttl("ttl: A", "laptop: A")) == (timedelta(days=1), None)


def test_known_copies_stay_two_however_they_change():
    ledger = after(*TWO, "S N Dev Old", "S N Dev", "S N Prod X", "N Dev", "N Prod X", "N Prod")
    assert (len(ledger.copies), dropped(ledger)) == (2, "Old S X")


def test_a_stack_that_came_back_as_a_copy_is_not_held_against_its_later_removal():
    ledger = after("S Dev Old", "S Prod", "S Dev Old", "S Dev")
    assert [claim.earlier_drop_at for claim in ledger.claims] == [None] * 4


def test_a_copy_cannot_withdraw_the_protection_that_another_asked_for():
    guarded = Manifest(app_id="shop", stacks=(DeclaredStack(key("Db"), (), True),))
    ledger = after("laptop: Db", ledger=record(after(), guarded, CI, "first", minute(-1)))
    assert ledger.claims[0].stack.termination_protection


def test_a_transfer_joins_what_the_new_owner_has_published_already():
    ledger = transferred(after("A B C", "laptop: A B"), None, LAPTOP)
    assert (ledger.owner, dropped(ledger)) == (LAPTOP, "")
    assert dropped(after("laptop: A B", ledger=ledger)) == "C"
    assert dropped(after("A", ledger=ledger)) == ""


def test_one_copy_can_be_transferred_alone():
    ledger = transferred(after(*TWO), 2, LAPTOP)
    assert (ledger.owner, [copy.owner for copy in ledger.copies]) == (CI, [CI, LAPTOP])


def test_a_deployment_passes_to_the_role_that_is_left():
    assert after("A", "laptop: B", "retirement:").owner == LAPTOP


@pytest.mark.parametrize(
    ("manifests", "asked", "names"),
    [
        (TWO, "c2: S Dev", ["Old"]),
        (TWO, "c2: S Prod", []),
        (["A", "laptop: B@eu-west-1 C@eu-west-1"], "B@eu-west-1", ["C"]),
        (["pending: A", "A", "pending: A B", "A B"], "A", ["B"]),
    ],
)
def test_a_rehearsal_answers_for_the_role_that_would_deploy(manifests, asked, names):
    receipt = rehearsed(after(*manifests), manifest_of(asked), "a reader", minute(60))
    assert [key.name for key in receipt.dropped] == names
