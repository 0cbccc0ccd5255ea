"""Someone runs plain `cdk deploy` on an orphan, and only CloudTrail knows."""

import pytest

from chalicelib.aws.gateway import USER_AGENT
from chalicelib.judge.trail.lookup import MOST_PAGES
from orgsim.world import CDK_USER_AGENT, Event
from tests.support.org import PROD

LOOKUP = "cloudtrail:LookupEvents"
PLACE = (PROD, "us-east-1")
OLD = {"stackName": "Old"}


def cdk_deploys(org, stack="Old"):
    org.wait(minutes=1)
    org.world.cdk_names(org[stack])
    org.wait(org.world.trail_lag)


def log(org, parameters, agent, user="someone", times=1, **more):
    for _ in range(times):
        event = Event(org.wait(seconds=1), "GetTemplate", parameters, agent, user, **more)
        org.world.trail[PLACE].append(event)
    org.wait(org.world.trail_lag)


def held_until_approved(org, *words, code="still-deployed"):
    org.sweep(3)
    assert (org.deleted, org.codes("Old")) == ([], {code})
    assert [word for word in words if word not in org.findings("Old")[code]] == []
    org.approve("Old")
    org.sweep()
    assert org.deleted == ["Old"]


def lookups_of_a_sweep(org):
    org.gateway.calls.clear()
    org.sweep()
    return len(org.gateway.made(LOOKUP))


def notes(org):
    return " ".join(f.message for f in org.case("Old").findings if f.code == "not-checked")


def test_a_deploy_that_changes_nothing_puts_the_stack_to_a_person(org):
    org.orphan("Old")
    cdk_deploys(org)
    held_until_approved(org, "aws-cdk-runner")


@pytest.mark.parametrize("way", ["id", "alias", "session"])
def test_the_cli_is_known_however_it_names_the_stack_and_itself(org, way):
    stack = org.create("Old", alias="other")
    org.orphan("Old")
    name = {"id": stack.id, "alias": "other"}.get(way, "Old")
    caller = ("AWS Internal", "aws-cdk-ann") if way == "session" else (CDK_USER_AGENT, "ann")
    log(org, {"stackName": name}, *caller)
    held_until_approved(org, "ann")


def test_the_recheck_looks_again_and_sees_a_record_that_arrived_after_the_last_sweep(org):
    org.policy({"quarantine": "1h"})
    org.orphan("Old")
    org.sweep()
    org.wait(minutes=55)
    org.world.cdk_names(org["Old"])
    org.wait(minutes=1)
    org.sweep()
    assert org.codes("Old") == set()
    org.wait(minutes=5)
    org.tick()
    assert (org.deleted, org.codes("Old")) == ([], {"still-deployed"})
    held_until_approved(org)


def test_a_hand_picked_stack_counts_from_the_pick(org):
    org.create("Old")
    cdk_deploys(org)
    org.pick("Old")
    org.sweep()
    assert org.codes("Old") == {"hand-picked"}
    cdk_deploys(org)
    org.approve("Old")
    org.sweep()
    assert (org.deleted, org.codes("Old")) == ([], {"hand-picked", "still-deployed"})
    org.approve("Old")
    org.sweep()
    assert org.deleted == ["Old"]


def test_a_new_deploy_voids_an_approval_and_a_sweep_does_not(org):
    org.policy({"quarantine": "7d"})
    org.orphan("Old")
    cdk_deploys(org)
    org.sweep()
    org.approve("Old")
    for _ in range(3):
        org.wait(minutes=20)
        org.sweep()
    assert len(org.case("Old").approvals) == 1
    cdk_deploys(org)
    org.wait(days=7)
    held_until_approved(org)


def test_a_deploy_is_remembered_after_cloudtrail_has_forgotten_it(org):
    org.orphan("Old")
    cdk_deploys(org)
    for _ in range(3):
        org.sweep()
        org.wait(days=60)
    org.sweep()
    assert notes(org) == ""
    held_until_approved(org)


def test_a_deploy_while_another_app_declares_the_stack_does_not_count(org):
    org.orphan("Old")
    org.deploy("Blog", "blog")
    org.publish("Blog Old", "blog")
    cdk_deploys(org)
    org.publish("Blog", "blog")
    org.sweep(3)
    assert (org.deleted, org.codes("Old")) == ([], {"contested"})
    cdk_deploys(org)
    org.sweep()
    assert org.codes("Old") == {"contested", "still-deployed"}


def test_a_deploy_still_counts_after_its_drop_was_undone_and_made_again(org):
    org.deploy("Stays Too Blue Old")
    org.deploy("Stays Too Green")
    cdk_deploys(org)
    org["Old"].updated = org.wait(minutes=1)
    org.publish("Stays Too Blue")  # The first list was another copy, and this is its next version.
    org.sweep(3)
    assert org.deleted == []
    assert org.codes("Old") >= {"still-deployed", "changed-since-drop"}


def test_deploys_before_the_drop_and_other_callers_do_not_count(org):
    org.policy({"quarantine": "1h"})
    org.create("Old")
    org.orphan("Older")  # so that the shared lookup reaches back further
    cdk_deploys(org)
    org.destroy("Old")
    org.deploy("Stays Too Old")
    cdk_deploys(org)
    org.deploy("Stays Too")
    cdk_deploys(org, "Stays")
    org.world.cdk_names(org.create("Old@eu-west-1", app=None))
    log(org, OLD, "aws-cli/2.31.0")
    log(org, None, "aws-cli/2.31.0")
    log(org, OLD, USER_AGENT, "aws-cdk-ann")
    log(org, OLD, None, "cdk-janitor")
    log(org, {"templateName": "Old"}, CDK_USER_AGENT, source="ses.amazonaws.com")
    org.sweep()
    org.wait(hours=1)
    org.sweep()
    assert any(e.user == "cdk-janitor" and e.name == "GetTemplate" for e in org.world.trail[PLACE])
    assert ("Old" in org.deleted, org.case("Old").findings) == (True, ())


@pytest.mark.parametrize(
    ("parameters", "agent"), [(None, CDK_USER_AGENT), ({"name": 1}, CDK_USER_AGENT), (OLD, None)]
)
def test_a_record_of_unknown_shape_is_not_checked(org, parameters, agent):
    org.orphan("Old")
    log(org, parameters, agent)
    org.sweep()
    assert "unknown shape" in notes(org)


def test_a_drop_older_than_the_trail_is_not_checked(org):
    org.orphan("Old")
    org.wait(days=91)
    org.sweep()
    assert "no longer reaches" in notes(org)


def test_a_lookup_that_fails_blocks_and_skips_nothing(org):
    org.world.page_size = 1
    org.orphan("Old")
    cdk_deploys(org)
    log(org, OLD, "aws-cli/2.31.0", times=3)
    org.wait(hours=2)
    with org.gateway.failing(LOOKUP, when=lambda call: "NextToken" in call.params):
        org.sweep(3)
    assert (org.deleted, org.codes("Old")) == ([], {"unreadable"})
    held_until_approved(org, "aws-cdk-runner")


def test_where_cloudtrail_is_denied_a_person_decides(org):
    org.orphan("Old")
    with org.gateway.failing(LOOKUP, "AccessDeniedException", "explicit deny"):
        held_until_approved(org, "may not read CloudTrail", code="trail-unread")


def test_accepting_a_denied_lookup_accepts_no_deploy_that_was_seen(org):
    org.policy({"accept": ["trail-unread"]})
    org.orphan("Old dev/Unseen")
    cdk_deploys(org)
    with org.gateway.failing(LOOKUP, "AccessDenied", when=lambda call: call.account != PROD):
        org.sweep(3)
    assert (org.deleted, org.codes("Old")) == (["Unseen"], {"still-deployed"})
    org.approve("Old")
    org.sweep()
    assert org.deleted == ["Unseen", "Old"]


@pytest.mark.parametrize("deployed", [False, True])
def test_a_trail_that_grows_faster_than_the_backlog_is_read_is_caught_up_with(org, deployed):
    org.world.page_size = 1
    org.orphan("Old")
    if deployed:
        cdk_deploys(org)
    for _ in range(3):
        log(org, OLD, "config.amazonaws.com", times=MOST_PAGES + 20)
        org.wait(hours=1)
        org.sweep()
    if deployed:
        assert org.codes("Old") == {"still-deployed"}
    assert org.deleted == ([] if deployed else ["Old"])


@pytest.mark.parametrize("deployed", [False, True])
def test_a_long_trail_is_read_over_several_sweeps_and_nothing_goes_meanwhile(org, deployed):
    org.orphan("Old")
    if deployed:
        cdk_deploys(org)
    log(org, OLD, "aws-cli/2.31.0", times=50 * MOST_PAGES + 10)
    org.wait(hours=1)
    assert lookups_of_a_sweep(org) == MOST_PAGES
    assert "more records" in org.findings("Old")["trail-unread"]
    assert lookups_of_a_sweep(org) <= 3
    if deployed:
        held_until_approved(org, "aws-cdk-runner")
    assert org.deleted == ["Old"]


def test_orphans_share_one_lookup_whose_cost_does_not_grow(org):
    org.policy({"quarantine": "60d"})
    org.deploy("Stays dev/Stays")
    assert lookups_of_a_sweep(org) == 0
    org.orphan("Old A B", app="one")
    org.orphan("C D", app="two")
    for _ in range(10):
        log(org, OLD, USER_AGENT, times=30)
        org.wait(days=1)
        assert lookups_of_a_sweep(org) == 1
