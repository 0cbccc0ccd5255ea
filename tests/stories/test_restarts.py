"""A change of policy restarts a case only if it changes what is asked of that case."""

from dataclasses import replace

import pytest

from chalicelib.jobs.decisions import cases_restarted_by
from chalicelib.scan.store import load_roster, save_roster
from tests.steps.suspend.scene import SUSPENDING, Scene
from tests.support.org import DEV, LOOSEST, PROD, policy_text

WEEK = {"quarantine": "7d", "approvals": 1, "accept": ["log-loss", "contested"]}
OURS = {"channel": "COURS", "approvers": ["UANA", "UBEN"]}
THEIRS = {"channel": "CTHEIRS", "approvers": ["UCAT"]}


def restarts(org, *rules):
    """How many `policy apply` foretells, which must be how many the next sweep restarts."""
    foretold = {case.stack_id for case in cases_restarted_by(org.janitor(), policy_text(*rules))}
    org.policy(*rules)
    org.sweep()
    assert foretold == {entry.stack_id for entry in org.audit() if entry.action == "restarted"}
    return len(foretold)


@pytest.mark.parametrize(
    ("edit", "restarted"),
    [
        ({"limits": {"deletions_per_day": 500}}, 0),
        ({"name": "renamed"}, 0),
        ({"match": {"accounts": [PROD, DEV], "tags": {"team": "web"}}}, 0),
        ({"match": {"ous": ["ou-sim1-prod"]}}, 0),
        ({"accept": ["contested", "log-loss"]}, 0),
        ({"publishers": ["arn:aws:iam::*:role/other"]}, 0),
        ({"quarantine": "6d"}, 1),
        ({"approvals": 2}, 1),
        ({"accept": ["data-loss"]}, 1),
        ({"action": "quarantine"}, 1),
        ({"slack": OURS}, 1),
        ({"match": {"tags": {"team": "data"}}}, 1),
        ({"match": {"ous": ["ou-sim1-dev"]}}, 1),
    ],
    ids=str,
)
def test_only_an_edit_to_its_own_terms_costs_a_case_its_clock_and_approval(org, edit, restarted):
    org.policy(WEEK)
    org.create("Old", tags={"team": "web"})
    org.orphan("Old")
    org.sweep()
    org.approve("Old")
    org.wait(days=5)
    assert restarts(org, WEEK | edit) == restarted
    org.wait(days=2)
    org.sweep()
    assert org.deleted == ([] if restarted else ["Old"])


@pytest.mark.parametrize(("team", "restarted"), [("data", 0), ("web", 1)])
def test_a_new_channel_restarts_only_the_cases_of_its_team(org, team, restarted):
    org.policy(WEEK | {"slack": OURS})
    org.create("Old", tags={"team": "web"})
    org.orphan("Old")
    org.sweep()
    org.approve("Old")
    assert restarts(org, WEEK | {"slack": OURS | {"by_tag": {"team": {team: THEIRS}}}}) == restarted
    assert len(org.case("Old").approvals) == 1 - restarted


def test_trusting_a_publisher_restarts_what_it_dropped_and_nothing_else(org):
    org.policy({"quarantine": "7d"})
    org.orphan("Theirs", "blog", by=f"arn:aws:sts::{PROD}:assumed-role/laptop/ann")
    org.sweep()
    org.wait(days=8)
    org.orphan("Ours")
    org.sweep()
    wider = {"quarantine": "7d", "publishers": [*LOOSEST["publishers"], "arn:aws:iam::*:role/lap*"]}
    assert restarts(org, wider) == 1
    org.sweep()
    assert org.deleted == []
    org.wait(days=7)
    org.sweep()
    assert sorted(org.deleted) == ["Ours", "Theirs"]


@pytest.mark.parametrize("edit", [{"limits": {"deletions_per_day": 500}}, {"name": "renamed"}])
def test_a_suspension_outlasts_an_edit_that_is_not_about_it(edit):
    scene = Scene().suspended()
    changes = len(scene.compute.changes)
    scene.policy(SUSPENDING | edit)
    scene.next_tick()
    scene.sweep()
    assert (scene.compute.is_off, len(scene.compute.changes)) == (True, changes)


def test_a_policy_can_be_applied_while_organizations_cannot_say_where_an_account_is(org):
    org.policy(WEEK)
    org.orphan("Old")
    org.sweep()
    save_roster(org.table, without_units(load_roster(org.table)))
    by_unit = policy_text(WEEK | {"match": {"ous": ["ou-sim1-prod"]}})
    with org.gateway.failing("organizations:*", "AccessDeniedException"):
        assert len(cases_restarted_by(org.janitor(), by_unit)) == 1
    assert cases_restarted_by(org.janitor(), by_unit) == []


def without_units(roster):
    """As listings give them, where they do not include each account's path."""
    return replace(roster, accounts=tuple(replace(each, ous=()) for each in roster.accounts))
