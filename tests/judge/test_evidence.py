"""The findings that come from manifests, descriptions and gaps, and the order of deletion."""

from dataclasses import replace
from datetime import timedelta

import pytest

from chalicelib.cases.order import cycle_findings, cycle_through, stored_consumers
from chalicelib.deployments.classify import Declarations
from chalicelib.judge.findings.condition import deployment_condition, own_condition
from chalicelib.judge.findings.provenance import provenance_findings
from chalicelib.judge.findings.sight import gap_findings, unseen_findings
from chalicelib.model.case import Decision
from chalicelib.model.organization import Account, Coverage, Gap, GapKind, Roster
from chalicelib.model.stack import Place
from chalicelib.policy.schema import Policy, Rule
from tests.support.values import ACCOUNT, CI, REGION, key, ledger_after, minute, stack

DROPPED = ledger_after("A B", "A")  # at minute 1
OURS, OTHER = "shop/default", "222222222222"
STRANGER = ["arn:aws:iam::111111111111:role/someone-else"]


def concerns(findings):
    findings = list(findings)
    assert all(finding.message for finding in findings)
    return {concern for finding in findings for concern in finding.concerns}


def with_claims(ledger, **changes):
    """Changes holds, by name, fields of the stack as its last manifest declared it."""
    claims = (
        replace(c, stack=replace(c.stack, **changes.get(c.stack.key.name, {})))
        for c in ledger.claims
    )
    return replace(ledger, claims=tuple(claims))


def provenance(subject=None, ledgers=(DROPPED,), picked=None, **rule):
    subject = subject or stack("B")
    pick = picked and Decision("ops", minute(picked))
    standing = Declarations(ACCOUNT, ledgers).classify(subject, pick)
    return concerns(provenance_findings(subject, standing, Rule(name="r", action="delete", **rule)))


@pytest.mark.parametrize(
    ("circumstances", "expected"),
    [
        ({}, ""),
        ({"subject": stack("Z")}, "never-declared:"),
        ({"subject": stack("B", None)}, "untagged:"),
        ({"subject": stack("Z"), "picked": 5}, "hand-picked:"),
        ({"subject": stack("B", updated=minute(1))}, ""),
        ({"subject": stack("B", updated=minute(2))}, "changed-since-drop:"),
        ({"subject": stack("B", updated=minute(2)), "picked": 5}, "hand-picked:"),
        (
            {"subject": stack("Z", updated=minute(6)), "picked": 5},
            "hand-picked:,changed-since-drop:",
        ),
        (
            {"ledgers": [DROPPED, ledger_after("A B", "A", app="blog")]},
            f"contested:blog/default,contested:{OURS}",
        ),
        ({"ledgers": [ledger_after("A B", "A", "A B", "A")]}, f"contested:again by {OURS}"),
        ({"ledgers": [ledger_after("A B", "A", "A B", "A B", "A")]}, f"contested:again by {OURS}"),
        (
            {
                "ledgers": [ledger_after("A B", "A", "A B", "A")],
                "subject": stack("B", created=minute(1)),
            },
            "",
        ),
        ({"ledgers": [ledger_after("A B C", "A")]}, f"mass-drop:{OURS}"),
        (
            {"ledgers": [with_claims(DROPPED, B={"termination_protection": True})]},
            f"was-protected:{OURS}",
        ),
        ({"ledgers": [ledger_after("A B", "delete-first: A")]}, f"delete-first:{OURS}"),
        ({"approvals": 0, "publishers": [CI]}, ""),
        ({"approvals": 1, "publishers": STRANGER}, ""),
        ({"approvals": 0, "publishers": STRANGER}, f"unlisted-publisher:{CI}"),
    ],
)
def test_how_a_stack_became_an_orphan(circumstances, expected):
    assert provenance(**circumstances) == set(filter(None, expected.split(",")))


@pytest.mark.parametrize(
    ("described", "expected"),
    [
        ({}, set()),
        ({"termination_protection": True}, {"protected:"}),
        ({"status": "UPDATE_IN_PROGRESS"}, {"busy:"}),
        ({"status": "REVIEW_IN_PROGRESS"}, set()),
    ],
)
def test_the_orphans_own_condition(described, expected):
    assert concerns(own_condition(stack("B", **described))) == expected


def rolled_back(name, at):
    return stack(name, status="UPDATE_ROLLBACK_COMPLETE", updated=minute(at))


@pytest.mark.parametrize(
    ("manifests", "live", "expected"),
    [
        (["A B", "A"], [stack("A"), stack("Z", status="UPDATE_IN_PROGRESS")], set()),
        (
            ["A B", "A"],
            [stack("A", status="UPDATE_IN_PROGRESS")],
            {f"busy:{key('A').path} {stack('A').changed.isoformat()}"},
        ),
        (["A B", "pending: A", "A"], [rolled_back("A", 1)], {f"rolled-back:{stack('A').id}"}),
        (["A B", "pending: A", "A"], [rolled_back("A", 0)], set()),
        (["A B", "A"], [stack("A", updated=minute(5))], set()),
        (["A B", "A New"], [stack("New")], set()),
        (["A B", "A New"], [], {f"replacement-pending:{key('New')}"}),
        (["A B", "A New"], [rolled_back("New", 0)], set()),
        (["A B", "A New", "A"], [], set()),
        (["A B", "delete-first: A New"], [], set()),
    ],
)
def test_the_condition_of_the_deployment_that_dropped_it(manifests, live, expected):
    [dropped] = Declarations(ACCOUNT, [ledger_after(*manifests)]).classify(stack("B")).drops
    assert concerns(deployment_condition(dropped, {s.key: s for s in live})) == expected


@pytest.mark.parametrize(
    ("account", "region", "kind", "blocks"),
    [
        (ACCOUNT, "eu-west-1", GapKind.FAILED, True),
        (ACCOUNT, "eu-west-1", GapKind.DENIED, False),
        (OTHER, REGION, GapKind.FAILED, True),
        (OTHER, REGION, GapKind.DENIED, True),
        (OTHER, None, GapKind.FAILED, True),
        (OTHER, "eu-west-1", GapKind.FAILED, False),
        (OTHER, REGION, GapKind.LEFT_OUT, False),
        (OTHER, None, GapKind.CLOSED, False),
        ("333333333333", None, GapKind.FAILED, False),
    ],
)
def test_a_gap_blocks_in_the_orphans_account_and_where_its_deployment_is(
    account, region, kind, blocks
):
    gap, harmless = Gap(account, region, "why", kind), Gap(account, region, "", GapKind.CLOSED)
    for gaps in ([gap], [gap, harmless], [harmless, gap]):
        [found] = gap_findings(ACCOUNT, [Place(OTHER, REGION)], gaps)
        assert found.code == ("unreadable" if blocks else "not-checked")
        assert gap.where in found.message


DAY, MORE = timedelta(hours=24), timedelta(hours=24, seconds=1)


@pytest.mark.parametrize(
    ("listed", "scanned", "state", "policy", "expected"),
    [
        (DAY, DAY, "ACTIVE", {}, set()),
        (MORE, DAY, "ACTIVE", {}, {"unreadable:"}),
        (None, DAY, "ACTIVE", {}, {"unreadable:"}),
        (DAY, MORE, "ACTIVE", {}, {"unreadable:"}),
        (DAY, None, "ACTIVE", {}, {"unreadable:"}),
        (DAY, None, "SUSPENDED", {}, set()),
        (DAY, None, "ACTIVE", {"exclude": {"accounts": [OTHER]}}, set()),
        (DAY, DAY, "ACTIVE", {"regions": [REGION]}, {"not-checked:"}),
    ],
)
def test_every_account_must_have_been_tried_within_a_day(listed, scanned, state, policy, expected):
    now = minute(0)
    roster = listed and Roster(listed_at=now - listed, accounts=(Account(OTHER, state=state),))
    seen = scanned and {OTHER: Coverage(account=OTHER, seen_at=now - scanned, stacks_by_region={})}
    assert concerns(unseen_findings(roster, seen or {}, Policy(**policy), now)) == expected


def test_only_dropped_stacks_that_depended_on_it_are_its_stored_consumers():
    on_b = {"depends_on": (key("B"),)}
    ledger = with_claims(ledger_after("A B C D", "A"), A=on_b, B=on_b, C=on_b)
    standing = Declarations(ACCOUNT, [ledger]).classify(stack("B"))
    assert stored_consumers(stack("B"), standing) == {key("C")}


@pytest.mark.parametrize(
    ("consumers", "members"),
    [
        ({"A": "B", "B": "C"}, ""),
        ({"A": "B", "B": "C", "C": "B"}, ""),
        ({"A": "B", "B": "A"}, "B"),
        ({"A": "B D", "B": "C", "C": "A"}, "B C"),
        ({"A": "B D", "B": "C", "C": "A", "D": "A"}, "D"),
    ],
)
def test_the_shortest_cycle_through_a_stack_is_named(consumers, members):
    by_id = {stack(p).id: [stack(c).id for c in some.split()] for p, some in consumers.items()}
    found = cycle_findings(cycle_through(stack("A").id, lambda producer: by_id.get(producer, ())))
    assert concerns(found) == {f"cannot-delete:cycle with {stack(m).id}" for m in members.split()}
