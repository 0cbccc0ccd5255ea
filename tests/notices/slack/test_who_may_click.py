"""Whose click counts, and for what."""

from dataclasses import replace
from datetime import timedelta

import pytest

from chalicelib.cases.decisions import RefusedError
from chalicelib.model.case import Approval, Decision, Keep, State
from chalicelib.notices.slack.cards import Button, Click, Offered
from chalicelib.notices.slack.clicks import apply_click, approvers_now, is_guest
from chalicelib.policy.schema import Policy
from tests.support.cases import DATA_LOSS, IN_USE, NOW, RULE, due

WEEK = timedelta(days=7)


def policy_of(name="all", approvers="UANA", **teams):
    """Each team is given as (channel, approver)."""
    routes = {team: {"channel": c, "approvers": a} for team, (c, a) in teams.items()}
    slack = {"channel": "COWNERS", "approvers": approvers, "by_tag": {"team": routes}}
    return Policy(rules=[RULE | {"name": name, "slack": slack}])


POLICY = policy_of()
TERMS = {"channel": "COWNERS", "approvers": ("UANA",)}
CASE = due(TERMS, round=2, findings=(DATA_LOSS,))
OFFERED = Offered(CASE.stack_id, 2, ("data-loss:Orders",), approvable=True)


def click_of(days=None, user="UANA", home="TOURS"):
    return Click(
        id="1",
        at=NOW,
        user=user,
        user_name="ana",
        user_workspace=home,
        workspace="TOURS",
        channel="COWNERS",
        thread="",
        action="keep" if days else "approve",
        value=str(Button("a" * 12, "b" * 12, days)),
    )


def clicked(case=CASE, offered=OFFERED, **how):
    click = click_of(**how)
    return apply_click(case, click, offered, POLICY, lambda named: click.user in named, NOW)


@pytest.mark.parametrize(
    ("home", "sections", "guest"),
    [
        ("TOURS", {}, False),
        ("", {}, False),
        ("TOTHER", {}, True),
        ("TOTHER", {"slack": {"workspaces": "TOTHER"}}, False),
        ("TTHIRD", {"slack": {"workspaces": "TOTHER"}}, True),
    ],
)
def test_a_guest_is_from_a_workspace_that_is_neither_ours_nor_listed(home, sections, guest):
    assert is_guest(click_of(home=home), Policy(**sections)) is guest


@pytest.mark.parametrize(
    ("policy", "approvers"),
    [
        (policy_of(pay=("CPAY", "UBEN")), ("UBEN",)),
        (policy_of(pay=("CPAY", "UCY")), ("UCY",)),
        (policy_of(pay=("CPAY", "UCY"), ops=("CPAY", "UBEN")), ("UBEN",)),
        (policy_of(pay=("CPAY", "UCY"), ops=("CPAY", "UDI")), ("UANA",)),
        (policy_of(pay=("CMOVED", "UBEN")), ("UANA",)),
        (policy_of("renamed", ["UANA", "UBEN"]), ("UBEN",)),
        (policy_of("renamed"), ()),
        (Policy(rules=[{"name": "all", "action": "delete"}]), ()),
    ],
)
def test_the_approvers_are_those_whom_todays_policy_names(policy, approvers):
    case = due({"channel": "CPAY", "approvers": ("UBEN",)})
    assert approvers_now(case, policy) == approvers


def test_an_approval_is_the_clickers_and_covers_what_the_card_showed():
    assert clicked().approvals == (Approval("slack:UANA", NOW, ("data-loss:Orders",)),)


@pytest.mark.parametrize(
    ("differences", "why"),
    [
        ({"user": "UOUT"}, "not an approver"),
        ({"user": "UOUT", "days": 7}, "not an approver"),
        ({"case": due(TERMS | {"approvals": 5}, state=State.KEPT)}, "is kept"),
        ({"case": due(TERMS | {"approvals": 5}, round=2)}, "the rule for"),
        ({"case": due(TERMS | {"rule": "gone", "approvals": 5}, round=2)}, "the rule for"),
        ({"case": replace(CASE, findings=(IN_USE,))}, "blocked by in-use"),
        ({"offered": replace(OFFERED, round=1)}, "changed since it was shown"),
        ({"offered": replace(OFFERED, concerns=())}, "changed since it was shown"),
    ],
)
def test_a_click_is_refused_if_the_person_or_the_card_is_not_the_right_one(differences, why):
    with pytest.raises(RefusedError, match=why):
        clicked(**differences)


def test_a_keep_counts_from_an_outdated_card_too():
    kept = clicked(offered=replace(OFFERED, round=1), days=7)
    assert kept.state is State.KEPT
    assert kept.keep == Keep(NOW + WEEK, Decision("slack:UANA", NOW, "asked for in Slack by ana"))


@pytest.mark.parametrize(("added", "counts"), [(-60, False), (59, False), (60, True)])
def test_a_keep_counts_again_if_it_adds_an_hour(added, counts):
    until = NOW + WEEK - timedelta(minutes=added)
    kept = replace(CASE, state=State.KEPT, keep=Keep(until, Decision("slack:UANA", NOW)))
    assert clicked(kept, days=7).keep.until == (NOW + WEEK if counts else until)


def test_a_keep_of_a_stack_that_has_gone_is_not_passed_off_as_done():
    gone = replace(clicked(days=7), state=State.GONE)
    with pytest.raises(RefusedError, match="cannot be kept"):
        clicked(gone, days=7)
