"""Deletions finish, in the right order, and only after a fresh look."""

from datetime import timedelta
from unittest.mock import patch

import pytest

from chalicelib.errors import BadInputError
from chalicelib.table.rows import Count
from tests.support.gateway import Crash
from tests.support.org import NO_LIMITS, OPERATOR, PROD
from tests.support.resources import resource, template

DELETE = "cloudformation:DeleteStack"
NOT_WAITING = timedelta(0)


def assert_gone_before_next_began(org, *stacks):
    """Watch every DeleteStack call for an earlier stack that is still there."""
    order = [org[stack] for stack in stacks]

    def check(call):
        if call.action == DELETE:
            earlier = order[: order.index(call.stack())]
            assert [s for s in earlier if s in org.world.live(s.account, s.region)] == []

    org.gateway.before.append(check)


def reading(producer):
    output = {"StackName": producer.name, "OutputName": "Name", "Region": producer.region}
    output["RoleArn"] = f"arn:aws:iam::{producer.account}:role/read-outputs"
    producer.outputs["Name"] = "value"
    return template(Topic=resource("SNS::Topic", DisplayName={"Fn::GetStackOutput": output}))


@pytest.mark.parametrize("known_from", ["manifest", "imports"])
def test_a_chain_goes_consumer_first_each_after_the_last_is_complete(org, known_from):
    org.world.deletion_seconds = 60
    if known_from == "manifest":
        org.orphan("A B C", uses={"C": "A", "A": "B"})
    else:
        org.create("B", exports={"b": "1"})
        org.create("A", exports={"a": "1"}, imports=("b",))
        org.create("C", imports=("a",))
        org.orphan("A B C")
    assert_gone_before_next_began(org, "C", "A", "B")
    org.sweep(2)
    assert (org.deleted, set(org.cases().values())) == (["C", "A", "B"], {"deleted"})


@pytest.mark.parametrize("known_from", ["manifest", "templates"])
def test_the_order_holds_across_regions_and_accounts(org, known_from):
    db, api, web = "Db", "dev/Api@eu-west-1", "Web@eu-west-1"
    org.world.deletion_seconds = 60
    if known_from == "templates":
        org.create(web, template=reading(org.create(api, template=reading(org.create(db)))))
    org.orphan(f"{db} {api} {web}", uses={web: api, api: db} if known_from == "manifest" else {})
    assert_gone_before_next_began(org, web, api, db)
    org.sweep(2)
    assert org.deleted == ["Web", "Api", "Db"]


def test_independent_stacks_are_deleted_side_by_side(org):
    org.world.deletion_seconds = 3600
    org.orphan("A B dev/C")
    org.sweep(2, wait=NOT_WAITING)
    assert org.cases() == dict.fromkeys("ABC", "deleting")


@pytest.mark.parametrize("hold", ["kept", "protected", "stuck"])
def test_a_consumer_that_does_not_go_holds_back_only_its_producer(org, hold):
    org.orphan("Api Db Other", uses={"Api": "Db"})
    org.sweep()
    org["Api"].protected = hold == "protected"
    org["Api"].undeletable = ("Topic",) if hold == "stuck" else ()
    if hold == "kept":
        org.keep("Api")
    org.sweep(2)
    assert set(org.deleted) - {"Api"} == {"Other"}
    assert "Api" in org.case("Db").waiting_for


def test_a_producer_stays_when_its_consumer_is_declared_again_by_another_deployment(org):
    org.create("Api", template=reading(org.create("Db")))
    org.orphan("Api Db", uses={"Api": "Db"})
    org.sweep()
    org.deploy("Api", deployment="other")
    org.sweep(2)
    assert (org.codes("Db"), org.deleted) == ({"in-use"}, [])


@pytest.mark.parametrize("second", ["B", "dev/B"], ids=["one account", "two accounts"])
def test_a_cycle_is_named_and_never_cut_until_an_operator_says_where(org, second):
    org.orphan(f"A {second} Other", uses={"A": second, second: "A"})
    org.sweep(3)
    assert org.deleted == ["Other"]
    assert "A uses B uses A" in org.findings("A")["cannot-delete"]
    assert "B uses A uses B" in org.findings(second)["cannot-delete"]
    org.waive("A", "cannot-delete")
    org.approve("A")
    org.sweep(2)
    assert org.deleted == ["Other", "A", "B"]


def test_a_deletion_that_cloudformation_cancels_is_no_success(org):
    org.create("Db", exports={"db-name": "orders"})
    org.orphan("Db")
    org.gateway.once_before(DELETE, lambda: org.create("Late", "blog", imports=("db-name",)))
    org.sweep(2)
    assert (org.cases(), org.deleted) == ({"Db": "quarantined"}, ["Db"])
    org.sweep(2)
    assert "Late" in org.findings("Db")["in-use"]
    assert org.deleted == ["Db"]


def test_a_slow_deletion_is_followed_by_later_runs_and_never_sent_again(org):
    org.create("Vpc", deletion_seconds=45 * 60)
    org.orphan("Vpc")
    org.sweep(2)
    for _ in range(6):
        org.wait(minutes=5)
        org.tick()
        assert org.cases() == {"Vpc": "deleting"}
    org.wait(minutes=5)
    org.tick()
    assert (org.cases(), org.deleted) == ({"Vpc": "deleted"}, ["Vpc"])


def test_replicas_that_hold_a_stack_for_thirty_hours_are_outwaited_without_force(org):
    edge = org.create("Edge", undeletable=("Topic",))
    org.orphan("Edge")
    org.sweep(2)
    for hours in range(6, 55, 6):
        org.wait(hours=6)
        edge.undeletable = ("Topic",) if hours < 30 else ()
        org.sweep()
    assert (org.cases(), org.deleted) == ({"Edge": "deleted"}, ["Edge"] * 3)
    calls = org.gateway.made(DELETE)
    assert not any(c.params.get("RetainResources") or "FORCE" in str(c.params) for c in calls)
    assert len({call.params["ClientRequestToken"] for call in calls}) == 3
    assert [entry.action for entry in org.audit("Edge")].count("quarantined") == 1


@pytest.mark.slow
def test_one_stuck_stack_among_two_hundred_holds_back_no_other(org):
    org.policy(limits=NO_LIMITS)
    org.deploy(" ".join(f"S{number}" for number in range(200)))
    org["S7"].undeletable = ("Topic",)
    org.retire()
    org.sweep(2)
    assert len(org.deleted) == len(set(org.deleted)) == 200
    assert {name: state for name, state in org.cases().items() if state != "deleted"} == {
        "S7": "failed"
    }
    assert "Topic (AWS::SNS::Topic): Resource is in use" in org.case("S7").waiting_for


def test_retry_with_retain_leaves_the_stuck_resource_and_finishes(org):
    org.create("Vpc", undeletable=("Topic",))
    org.orphan("Vpc")
    org.sweep(3)
    with pytest.raises(BadInputError, match="choose from Topic"):
        org.retry("Vpc", "Topik")
    org.retry("Vpc", "Topic")
    org.sweep()
    retained = [list(call.params.get("RetainResources", ())) for call in org.gateway.made(DELETE)]
    assert (org.cases(), retained) == ({"Vpc": "deleted"}, [[], ["Topic"]])


def test_a_resource_stuck_in_a_nested_stack_is_named_by_its_path(org):
    root = org.create("Root")
    org.create("Root-Net", parent=root, logical_id="Net", undeletable=("Topic",))
    org.orphan("Root")
    org.sweep(2)
    assert [stuck.path for stuck in org.case("Root").attempt.stuck] == ["Net/Topic"]
    assert org.deleted == ["Root"]


def test_a_failed_stack_that_is_declared_again_is_not_tried_again(org):
    org.create("Vpc", undeletable=("Topic",))
    org.orphan("Vpc")
    org.sweep(2)
    org.begin("Vpc")
    org.wait(days=2)
    org.sweep(2)
    assert (org.cases(), org.deleted) == ({"Vpc": "released"}, ["Vpc"])


def declare_and_die(org):
    """The manifest is recorded, and the publisher is gone before it can release the case."""
    with patch("chalicelib.jobs.publish._release", side_effect=Crash), pytest.raises(Crash):
        org.begin("Worker", "blog")


SECOND_THOUGHTS = {
    "none": lambda org: None,
    "declared": lambda org: org.begin("Worker", "blog"),
    "declared by a dying publish": declare_and_die,
    "updated": lambda org: org.update("Worker"),
    "protected": lambda org: setattr(org["Worker"], "protected", True),
    "kept": lambda org: org.keep("Worker"),
    "paused": lambda org: org.pause(),
    "policy": lambda org: org.policy({"action": "report"}),
}


@pytest.fixture
def approved(org):
    org.policy({"approvals": 1})
    org.orphan("Worker")
    org.sweep()
    org.approve("Worker")


@pytest.mark.usefixtures("approved")
@pytest.mark.parametrize("change", SECOND_THOUGHTS)
def test_a_second_thought_after_the_approval_stops_the_deletion(org, change):
    SECOND_THOUGHTS[change](org)
    org.tick()
    org.sweep(2)
    assert org.deleted == (["Worker"] if change == "none" else [])


@pytest.mark.usefixtures("approved")
@pytest.mark.parametrize("change", SECOND_THOUGHTS)
def test_a_second_thought_after_the_recheck_still_stops_the_deletion(org, change):
    def is_the_act_role(call):
        return call.params["RoleArn"].endswith("cdk-janitor-act")

    org.gateway.once_before("sts:AssumeRole", lambda: SECOND_THOUGHTS[change](org), is_the_act_role)
    org.sweep(2)
    assert org.deleted == (["Worker"] if change == "none" else [])


@pytest.mark.usefixtures("approved")
@pytest.mark.parametrize(
    "change", [c for c in SECOND_THOUGHTS if c not in ("updated", "protected")]
)
def test_a_second_thought_that_reaches_the_table_first_fails_the_transaction(org, change):
    commit = org.table.commit

    def overtaken(writes):
        if any(isinstance(write, Count) for write in writes):
            org.table.commit = commit
            SECOND_THOUGHTS[change](org)
        return commit(writes)

    org.table.commit = overtaken
    org.sweep(2)
    assert org.deleted == (["Worker"] if change == "none" else [])


@pytest.mark.usefixtures("approved")
def test_an_approval_outlasts_a_siblings_deploy(org):
    org.begin("shop-beside-Worker")
    org.update("shop-beside-Worker", "UPDATE_IN_PROGRESS")
    org.sweep()
    assert (org.codes("Worker"), org.deleted) == ({"busy"}, [])
    org.update("shop-beside-Worker")
    org.publish("shop-beside-Worker")
    org.sweep()
    assert org.deleted == ["Worker"]


@pytest.mark.parametrize("read", ["DescribeStacks", "ListStackResources", "GetTemplate"])
def test_an_approval_of_data_loss_outlasts_a_throttled_read(org, read):
    org.create("Db", template=template(Orders=resource("DynamoDB::Table")))
    org.orphan("Db")
    org.sweep()
    org.approve("Db")
    with org.gateway.failing(f"cloudformation:{read}"):
        org.sweep()
    assert (org.codes("Db"), org.deleted) == ({"unreadable", "data-loss"}, [])
    org.sweep()
    assert org.deleted == ["Db"]


@pytest.mark.usefixtures("approved")
def test_a_new_review_finding_voids_the_approval(org):
    org.update("shop-beside-Worker", "UPDATE_ROLLBACK_COMPLETE")
    org.sweep(2)
    assert (org.case("Worker").approvals, org.deleted) == ((), [])


@pytest.mark.usefixtures("approved")
def test_the_audit_record_is_written_before_the_deletion_is_sent(org):
    seen = []
    org.gateway.once_before(DELETE, lambda: seen.extend(org.audit("Worker")))
    org.sweep()
    [call] = org.gateway.made(DELETE)
    assert [entry.action for entry in seen] == ["opened", "quarantined", "approved", "deleting"]
    assert OPERATOR in seen[-1].detail
    assert call.params["ClientRequestToken"] in seen[-1].detail
    assert call.role == f"arn:aws:iam::{PROD}:role/cdk-janitor-act"
    assert org.audit("Worker")[-1].action == "deleted"


@pytest.mark.usefixtures("approved")
def test_without_the_act_role_the_case_says_so_and_goes_once_it_is_there(org):
    with org.gateway.failing(
        "sts:AssumeRole", "AccessDenied", when=lambda call: call.params["RoleArn"].endswith("-act")
    ):
        org.sweep()
    assert "cdk-janitor-act" in org.case("Worker").waiting_for
    org.wait(hours=1)
    org.tick()
    assert org.deleted == ["Worker"]
