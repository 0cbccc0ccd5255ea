"""Nothing is deleted or switched off unless every account was read in the last 30 minutes."""

import os
from collections import Counter
from datetime import timedelta

import pytest

from chalicelib.cases.gate import FRESH_READS
from chalicelib.deployments.store import accounts_published_to
from chalicelib.jobs.advance import advance_account
from chalicelib.jobs.early_sweep import sweep_early
from chalicelib.jobs.health import read_health
from chalicelib.jobs.plan import plan
from chalicelib.jobs.publish import publish
from chalicelib.jobs.tidy import tidy
from chalicelib.model.manifest import DeclaredStack, Manifest
from chalicelib.model.stack import StackKey
from chalicelib.table.memory import MemoryTable
from installer.names import Function
from tests.promises.hooks import DELETE, HookedTable, once
from tests.steps.suspend.scene import Scene
from tests.support.gateway import Crash
from tests.support.org import CI, DEV, PROD, Org
from tests.support.resources import resource, template
from tests.support.service import Service

LIST = "organizations:ListAccounts"
INSPECT = "cloudformation:ListStackResources"


@pytest.fixture
def org():
    """Old is due, and every account has just been read."""
    org = Org(table=HookedTable(MemoryTable()))
    org.create("Old", outputs={"Name": "value"})
    org.orphan("Old")
    org.sweep()
    org.gateway.calls.clear()
    return org


@pytest.fixture
def service(org, monkeypatch):
    return Service(org, monkeypatch)


def use_old(org, user="dev/Reader"):
    role = f"arn:aws:iam::{PROD}:role/read-outputs"
    output = {"StackName": "Old", "OutputName": "Name", "Region": "us-east-1", "RoleArn": role}
    topic = resource("SNS::Topic", DisplayName={"Fn::GetStackOutput": output})
    org.create(user, "blog", template=template(Topic=topic))


def held_until_unused(org, user="dev/Reader"):
    assert (org.codes("Old"), org.deleted) == ({"in-use"}, [])
    org.destroy(user)
    org.sweep()
    assert org.deleted == ["Old"]


def reads(org):
    return Counter(call.account for call in org.gateway.made("account:ListRegions"))


def advance(org):
    """The case worker alone, with no tick to start an early sweep."""
    org.wait(seconds=1)
    advance_account(org.janitor(), PROD)


def test_while_reads_are_fresh_no_other_account_is_read(org, service):
    org.wait(minutes=24)
    service.tick()
    assert (org.deleted, reads(org), org.gateway.made(LIST)) == (["Old"], {PROD: 1}, [])


def test_once_they_are_stale_a_case_says_so_costs_no_call_and_keeps_its_approval(org):
    org.policy({"approvals": 1})
    org.sweep()
    org.approve("Old")
    org.wait(minutes=30)
    org.gateway.calls.clear()
    advance(org)
    assert (org.case("Old").waiting_for, org.gateway.calls) == (FRESH_READS, [])
    org.tick()
    assert org.deleted == ["Old"]


@pytest.mark.parametrize("how", ["service", "no scan queue", "command"])
@pytest.mark.parametrize("user", ["dev/Reader", "new/Reader"])
def test_a_new_user_is_seen_even_in_an_account_that_has_joined(org, service, how, user):
    org.add_account("333333333333", "new")
    use_old(org, user)
    org.wait(minutes=30)
    if how == "no scan queue":
        del os.environ["CDK_JANITOR_SCAN_QUEUE"]
    org.tick() if how == "command" else service.tick()
    held_until_unused(org, user)


@pytest.mark.parametrize("scan_queue", ["ScanQueue", ""])
def test_one_early_sweep_serves_all_judges_nothing_and_is_followed_at_once(
    org, service, scan_queue
):
    os.environ["CDK_JANITOR_SCAN_QUEUE"] = scan_queue
    org.orphan("dev/Older", "blog")
    org.pause()
    org.sweep()
    org.resume()
    org.orphan("hub/Unjudged", "wiki")
    swept = read_health(org.janitor()).last_sweep
    org.wait(hours=2)
    org.gateway.calls.clear()
    service.tick()
    assert (org.deleted, len(org.gateway.made(LIST))) == (["Old", "Older"], 1)
    assert "Unjudged" not in org.cases()
    assert read_health(org.janitor()).last_sweep == swept
    service.tick()
    assert service.metrics["HoursSinceSweep"] > 2


def test_ticks_start_no_other_during_a_sweep_of_many_minutes(org, service):
    tidy(org.janitor())  # Otherwise its job would share the queue.
    org.wait(hours=1)
    service.start(Function.TICK)
    scans = service.queues["ScanQueue"]
    for _ in range(4):  # the listing, and three accounts
        org.wait(minutes=5)
        service.start(Function.TICK)
        service.work(Function.SCAN, scans.popleft())
    assert not scans
    service.drain()
    assert (org.deleted, len(org.gateway.made(LIST))) == (["Old"], 1)


def test_nor_during_a_scheduled_sweep(org, service):
    org.wait(hours=1)
    service.start(Function.SWEEP)
    service.tick()
    assert (org.deleted, len(org.gateway.made(LIST))) == (["Old"], 1)


@pytest.mark.parametrize("jobs_done", [0, 1, 3])
def test_an_early_sweep_that_is_lost_is_started_again(org, service, jobs_done):
    org.wait(hours=1)
    service.start(Function.TICK)
    for _ in range(jobs_done):
        service.work(Function.SCAN, service.queues["ScanQueue"].popleft())
    service.queues["ScanQueue"].clear()
    with org.deleting_nothing():
        service.tick(5)
    service.tick()
    assert org.deleted == ["Old"]


@pytest.mark.parametrize(
    "hold",
    [
        lambda org: org.pause(),
        lambda org: org.policy(window={"hours": "03:00-04:00"}),
        lambda org: org.policy(limits={"deletions_per_day": 0}),
        lambda org: (org.policy({"approvals": 1}), org.sweep()),
    ],
    ids=["paused", "window", "limit", "approval"],
)
def test_none_is_started_for_a_case_that_could_not_go_anyway(org, service, hold):
    hold(org)
    org.wait(hours=1)
    org.gateway.calls.clear()
    service.tick(2)
    org.tick()
    assert org.gateway.made(LIST) == []


def test_nor_for_each_try_while_the_act_role_is_missing(org, service):
    with org.gateway.failing("sts:AssumeRole", "AccessDenied", when=lambda c: "Policy" in c.params):
        service.tick(30)
    assert org.gateway.made(LIST) == []
    service.tick(13)
    assert org.deleted == ["Old"]


def test_an_account_that_is_tried_and_fails_counts_as_tried(org, service):
    org.accounts["dev"].has_role = False
    org.wait(hours=1)
    service.tick()
    assert org.deleted == ["Old"]


@pytest.mark.parametrize(
    ("narrow", "user"),
    [
        ({"exclude": {"accounts": [DEV]}}, "dev/Reader"),
        ({"regions": ["us-east-1"]}, "dev/Reader@eu-west-1"),
    ],
    ids=["account", "region"],
)
def test_a_scan_that_left_a_place_out_is_no_read_of_it(org, service, narrow, user):
    org.policy(**narrow)
    org.pause()
    use_old(org, user)
    org.sweep()
    org.policy()
    org.resume()
    service.tick(2)
    held_until_unused(org, user)


def test_reads_that_go_stale_during_the_recheck_stop_the_commit(org):
    org.wait(minutes=29)
    org.gateway.once_before(INSPECT, lambda: org.wait(minutes=1))
    advance(org)
    assert (org.case("Old").waiting_for, org.deleted) == (FRESH_READS, [])
    org.tick()
    assert org.deleted == ["Old"]


def test_a_read_that_is_recorded_after_the_references_were_looked_at_does_not_count(org):
    def overtake():
        org.wait(minutes=2)
        sweep_early(org.janitor())

    use_old(org)
    org.wait(minutes=29)
    once(org.table.after, lambda call: call.partition == f"REF#{PROD}", overtake)
    advance(org)
    held_until_unused(org)


def test_a_stalled_request_is_not_sent_again_on_stale_reads(org):
    def die():
        raise Crash

    org.wait(minutes=29)
    org.gateway.once_before(DELETE, die)
    with pytest.raises(Crash):
        advance(org)
    org.wait(minutes=2)
    with org.deleting_nothing():
        advance(org)
    org.wait(minutes=5)
    org.sweep()
    assert org.cases() == {"Old": "deleted"}


def test_nothing_is_switched_off_on_stale_reads(monkeypatch):
    scene = Scene()
    scene.wait(hours=1)
    advance(scene)
    assert (scene.case("Old").waiting_for, scene.compute.state) == (FRESH_READS, scene.at_first)
    Service(scene, monkeypatch).tick()
    assert scene.compute.is_off


def test_a_sweep_that_follows_a_long_chain_reads_again_on_the_way(org):
    org.world.deletion_seconds = 20 * 60
    org.orphan("A B C D", "chain", uses={"A": "B", "B": "C", "C": "D"})
    org.sweep(wait=timedelta(0))
    org.gateway.calls.clear()
    org.sweep(wait=timedelta(hours=2))
    assert (org.deleted, len(org.gateway.made(LIST))) == (list("ABCD"), 2)


def test_a_plan_foresees_what_a_sweep_does_on_stale_reads(org):
    org.wait(hours=3)
    assert plan(org.janitor()).would_delete == (org["Old"].id,)
    advance(org)
    assert org.deleted == []  # The plan's reads were not recorded.


@pytest.mark.parametrize("user", ["dev/Reader", "new/Reader"])
def test_an_account_that_was_published_to_is_read_again(org, service, user):
    org.add_account("333333333333", "new")
    use_old(org, user)
    org.publish(user, "blog")
    service.tick()
    assert (org.gateway.made(LIST), sum(reads(org).values())) == ([], 2)
    assert accounts_published_to(org.table) == set()
    held_until_unused(org, user)


def test_a_publish_during_a_read_asks_for_another(org):
    def deploy():
        use_old(org)
        org.publish("dev/Reader", "blog")

    org.deploy("dev/Web", "blog")
    org.pause()
    org.gateway.once_before("cloudformation:GetTemplate", deploy, lambda c: c.account == DEV)
    org.sweep()
    org.resume()
    advance(org)
    held_until_unused(org)


def test_an_app_that_publishes_all_the_time_holds_up_no_deletion(org):
    org.deploy("dev/Web", "blog")
    org.gateway.before.append(lambda call: call.action != DELETE and org.begin("dev/Web", "blog"))
    advance(org)
    assert org.deleted == ["Old"]


def test_a_publish_may_name_hundreds_of_accounts_that_are_not_ours(org, service):
    keys = [StackKey(f"9{number:011}", "us-east-1", "Far") for number in range(250)]
    manifest = Manifest(app_id="far", stacks=tuple(map(DeclaredStack, keys)))
    publish(org.janitor(), manifest, CI, owner_only=False)
    assert len(accounts_published_to(org.table)) == 250
    service.tick()
    assert (org.deleted, accounts_published_to(org.table)) == (["Old"], set())


def test_cases_that_wait_do_not_each_read_about_every_account(org):
    org.wait(hours=1)
    queried = []
    org.table.before.append(lambda call: queried.append(call.partition))
    advance(org)
    assert "CASE" in queried
    assert "COVERAGE" not in queried
