"""The DeleteStack request itself: who makes it, when it is held back, and what its errors mean."""

import json

import pytest

from chalicelib.errors import AwsError
from chalicelib.table.memory import MemoryTable
from tests.promises.hooks import DELETE, HookedTable, once, records
from tests.promises.trouble import MOMENTS
from tests.support.gateway import Crash
from tests.support.org import Org


@pytest.fixture
def org():
    """Old is due."""
    org = Org(table=HookedTable(MemoryTable()))
    org.orphan("Old@eu-west-1")
    org.sweep()
    return org


def case(org):
    return org.case("Old@eu-west-1")


def test_the_session_can_delete_that_one_stack_and_the_request_names_nothing_else(org):
    org.tick()
    [session] = filter(MOMENTS["the act role"], org.gateway.calls)
    only = {"Effect": "Allow", "Action": DELETE, "Resource": case(org).stack_id}
    assert json.loads(session.params["Policy"]) == {"Version": "2012-10-17", "Statement": [only]}
    [request] = org.gateway.made(DELETE)
    token = case(org).attempt.token
    assert request.params == {"StackName": case(org).stack_id, "ClientRequestToken": token}
    assert (request.region, case(org).attempt.sent) == ("eu-west-1", True)


@pytest.mark.parametrize(("seconds", "sent"), [(5, ["Old"]), (6, [])])
def test_a_job_that_stalls_after_its_commit_sends_nothing(org, seconds, sent):
    once(org.table.after, lambda c: records(c, "deleting"), lambda: org.wait(seconds=seconds))
    org.tick()
    assert org.deleted == sent


@pytest.mark.parametrize(
    ("code", "state"),
    [("ValidationError", "failed"), ("AccessDenied", "failed"), ("ReadTimeoutError", "deleting")],
)
def test_only_a_refusal_shows_that_the_deletion_did_not_start(org, code, state):
    with org.gateway.failing(DELETE, code, "no"):
        org.tick()
    assert (case(org).state, case(org).attempt.sent) == (state, False)
    assert (code in case(org).waiting_for) == (state == "failed")


def test_a_description_from_before_the_request_is_not_taken_for_its_outcome(org):
    """A second job describes the stack, and then stalls while the first fails and tries again."""
    org["Old@eu-west-1"].undeletable = ("Topic",)
    org.tick()

    def meanwhile():
        org.tick()
        org["Old@eu-west-1"].undeletable = ()
        org.world.deletion_seconds = 600
        org.retry("Old@eu-west-1")
        org.tick()

    once(org.gateway.after, MOMENTS["an inspection"], meanwhile)
    org.tick()
    assert (case(org).state, org.deleted) == ("deleting", ["Old", "Old"])


def test_a_late_answer_to_an_earlier_request_changes_nothing(org):
    def meanwhile():
        org.wait(minutes=5)
        org.tick()
        org.world.missing_roles.add(org["Old@eu-west-1"].role_arn)
        org["Old@eu-west-1"].status = "CREATE_COMPLETE"

    org.world.deletion_seconds = 600
    once(org.gateway.before, MOMENTS["the request"], meanwhile)
    org.tick()
    assert (case(org).state, case(org).attempt.failure) == ("deleting", None)


def test_a_deletion_that_cannot_be_read_or_is_forgotten_is_not_called_a_success(org):
    org.tick()
    with org.gateway.failing("cloudformation:DescribeStacks"):
        org.tick()
    assert case(org).state == "deleting"
    with org.gateway.failing("cloudformation:DescribeStacks", "ValidationError", "does not exist"):
        org.tick()
    assert case(org).state == "gone"


def test_a_stack_that_cannot_be_described_once_more_waits_for_a_later_run(org):
    def go_blind():
        once(org.gateway.before, MOMENTS["a description"], throttle)

    def throttle():
        raise AwsError("cloudformation:DescribeStacks", "Throttling", "Rate exceeded")

    once(org.gateway.after, MOMENTS["the act role"], go_blind)
    org.tick()
    assert org.deleted == []
    assert case(org).waiting_for.startswith("another try: cloudformation:DescribeStacks failed")
    org.wait(hours=1)
    org.tick()
    assert org.deleted == ["Old"]


@pytest.mark.parametrize("rival", ["begin", "keep", "pause", "policy", "another app's publish"])
def test_the_commit_fails_if_a_second_thought_comes_between_its_reads_and_its_write(org, rival):
    rivals = {
        "begin": lambda: org.begin("Old@eu-west-1", "blog"),
        "keep": lambda: org.keep("Old@eu-west-1"),
        "pause": org.pause,
        "policy": lambda: org.policy({"action": "report"}),
        "another app's publish": lambda: org.begin("dev/Other", "blog"),
    }
    once(org.table.before, MOMENTS["the deletion's commit"], rivals[rival])
    org.tick()
    assert org.deleted == (["Old"] if rival == "another app's publish" else [])


def test_a_declaration_stops_a_deletion_although_its_publisher_died_before_the_release(org):
    def die():
        raise Crash

    def publish():
        once(org.table.after, lambda call: records(call, "published"), die)
        with pytest.raises(Crash):
            org.begin("Old@eu-west-1", "blog")

    once(org.table.before, MOMENTS["the deletion's commit"], publish)
    org.tick()
    assert (org.deleted, case(org).state) == ([], "released")


@pytest.mark.parametrize(
    ("status", "retains"), [("DELETE_FAILED", ["Topic"]), ("CREATE_COMPLETE", None)]
)
def test_resources_are_retained_only_from_a_stack_whose_deletion_has_failed(org, status, retains):
    org["Old@eu-west-1"].undeletable = ("Topic",)
    org.sweep()
    org.retry("Old@eu-west-1", "Topic")
    org["Old@eu-west-1"].status = status
    org.tick()
    _, second = org.gateway.made(DELETE)
    assert second.params.get("RetainResources") == retains


def test_a_refused_second_request_says_nothing_of_the_first(org):
    def meanwhile():
        org.wait(minutes=1)
        with org.gateway.failing(DELETE, "AccessDenied"):
            org.tick()
        assert (case(org).history[-1].action, case(org).state) == ("resent", "deleting")

    once(org.gateway.before, MOMENTS["the request"], meanwhile)
    org.sweep()
    assert case(org).state == "deleted"


@pytest.mark.parametrize("since", ["nothing", "it failed", "a rule with no quarantine"])
def test_a_request_is_not_sent_again_after_a_failure_or_by_the_run_that_restarts_its_case(
    org, since
):
    def die():
        raise Crash

    once(org.gateway.before, MOMENTS["the request"], die)
    with pytest.raises(Crash):
        org.tick()
    if since == "it failed":
        org["Old@eu-west-1"].status = "DELETE_FAILED"
    elif since != "nothing":
        org.policy({"quarantine": "0s"})
    org.wait(minutes=1)
    org.tick()
    assert case(org).history[-1].action == ("resent" if since == "nothing" else "not-resent")
