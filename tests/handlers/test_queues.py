"""The schedule, the queues and the workers, each function under its shipped policy."""

import json
import re
from collections import deque
from datetime import timedelta

import pytest

from chalicelib.errors import AwsError
from chalicelib.handlers import workers
from chalicelib.model.manifest import DeclaredStack, Kind, Manifest
from chalicelib.model.stack import StackKey
from installer.names import Function
from orgsim.world import HUB_ACCOUNT
from tests.steps.suspend.scene import Scene
from tests.support.org import DEV, NO_LIMITS, PROD
from tests.support.service import Service


def manifest(org, stacks, **fields):
    declared = tuple(DeclaredStack(org.key(stack)) for stack in stacks.split())
    return Manifest(app_id="shop", stacks=declared, **fields)


def test_a_sweep_queues_one_scan_for_each_account_and_enters_none(org, service):
    service.start(Function.SWEEP)
    assert service.waiting("ScanQueue") == [("scan", a) for a in sorted([PROD, DEV, HUB_ACCOUNT])]
    assert org.gateway.made("sts:AssumeRole") == []


def test_the_sweep_that_opens_a_case_leaves_its_deletion_to_a_later_run(org, service):
    org.policy({"quarantine": "0s"})
    service.sweep()
    org.orphan("Old")
    with org.deleting_nothing():
        service.sweep()
    assert org.cases() == {"Old": "quarantined"}
    service.tick(2)
    assert (org.deleted, org.cases()) == (["Old"], {"Old": "deleted"})


def test_a_later_sweep_deletes_what_is_due_without_waiting_for_a_tick(org, service):
    org.orphan("Old")
    service.sweep()
    service.sweep()
    service.sweep()
    assert org.deleted == ["Old"]


def test_a_job_that_is_delivered_twice_deletes_once(org, service):
    org.orphan("Old")
    service.sweep()
    org.wait(minutes=5)
    service.start(Function.TICK)
    service.queues["CaseQueue"] *= 2
    service.drain()
    assert org.deleted == ["Old"]


def test_a_quiet_tick_queues_only_the_slack_job(org, service):
    org.deploy("Api")
    service.sweep()
    service.tick()  # The first has the table tidied.
    service.start(Function.TICK)
    assert (service.waiting("ScanQueue"), service.waiting("CaseQueue")) == ([], [("slack", "")])


def test_a_tick_queues_an_account_once_however_many_cases_are_due(org, service):
    org.orphan("A B C dev/D")
    org.sweep()
    org.wait(minutes=5)
    service.start(Function.TICK)
    assert service.waiting("CaseQueue") == [("advance", PROD), ("advance", DEV), ("slack", "")]


def test_a_publish_queues_the_accounts_in_which_it_dropped_something(org, service):
    org.deploy("Api Old dev/Api")
    service.hub().publish(manifest(org, "Api Old dev/Api"))
    assert service.waiting("ScanQueue") == []
    service.hub().publish(manifest(org, "Api dev/Api"))
    assert service.waiting("ScanQueue") == [("drops", PROD)]
    service.drain()
    assert org.cases() == {"Old": "quarantined"}


def test_a_publish_succeeds_while_the_queue_is_down(org, service):
    org.deploy("Api Old")
    with org.gateway.failing("sqs:SendMessage"):
        assert service.hub().publish(manifest(org, "Api")).dropped == (org.key("Old"),)
    service.sweep()
    assert org.cases() == {"Old": "quarantined"}


def test_a_drop_outside_the_organization_is_no_dead_letter(org, service):
    abroad = DeclaredStack(StackKey("999999999999", "us-east-1", "Far"))
    service.hub().publish(Manifest(app_id="shop", stacks=(abroad,)))
    service.hub().publish(Manifest(app_id="shop", stacks=(), kind=Kind.RETIREMENT))
    assert service.waiting("ScanQueue") == [("drops", "999999999999")]
    service.drain()
    assert org.gateway.made("sts:AssumeRole") == []


def test_a_scan_whose_account_cannot_be_looked_up_fails_so_that_it_is_retried(org, service):
    org.deploy("Api Old")
    service.hub().publish(manifest(org, "Api"))
    with org.gateway.failing("organizations:DescribeAccount"), pytest.raises(AwsError):
        service.drain()


@pytest.mark.parametrize("sqs_is_down", [False, True])
def test_a_case_job_that_fails_is_logged_and_soon_stops_holding_up_its_group(
    org, service, monkeypatch, capsys, sqs_is_down
):
    def broken(*_):
        raise ValueError("a bug")

    def redeliver(call):
        if sqs_is_down:
            raise AwsError(call.action, "InternalError", "down")
        return {}

    org.orphan("Old")
    service.sweep()
    org.gateway.on("sqs:ChangeMessageVisibility", redeliver)
    monkeypatch.setattr(workers, "advance_account", broken)
    org.wait(hours=2)
    with pytest.raises(ValueError, match="a bug"):
        service.tick()
    (call,) = org.gateway.made("sqs:ChangeMessageVisibility")
    assert (call.params["QueueUrl"], call.params["ReceiptHandle"]) == ("CaseQueue", "handle")
    assert 3 * call.params["VisibilityTimeout"] < 300  # Three tries, before the next tick.
    line = json.loads(capsys.readouterr().err.splitlines()[-1])
    assert (line["event"], line["account"], "run" in line) == ("job_failed", PROD, True)


def test_a_tick_expires_a_deployment_and_has_its_stacks_judged(org, service):
    org.deploy("Preview", deployment="pr-1", ttl=timedelta(minutes=7))
    service.sweep()
    service.tick()
    assert org.cases() == {}
    service.tick()
    assert org.cases() == {"Preview": "quarantined"}


def test_a_scan_that_runs_out_of_time_is_resumed_by_ticks(org, service):
    org.policy(limits=NO_LIMITS)
    org.orphan("A B C D E F")
    org.gateway.before.append(lambda c: c.action.endswith("GetTemplate") and org.wait(seconds=200))
    service.sweep()
    assert 0 < len(org.gateway.made("cloudformation:GetTemplate")) < 12
    service.tick(30)
    assert sorted(org.deleted) == list("ABCDEF")


def test_resumptions_that_have_piled_up_scan_only_while_there_is_work(org, service):
    org.deploy("Api")
    service.seconds_allowed = 0
    service.sweep()
    service.seconds_allowed = 900
    for _ in range(3):
        service.start(Function.TICK)
    assert service.waiting("ScanQueue").count(("resume", PROD)) == 3
    org.gateway.calls.clear()
    service.drain()
    assert [call.account for call in org.gateway.made("account:ListRegions")].count(PROD) == 1


def test_an_account_queued_before_the_policy_excluded_its_unit_is_left_out(org, service):
    org.orphan("Old dev/Older")
    service.start(Function.SWEEP)
    org.accounts["prod"].ou = unit = "ou-sim1-11111111"
    # As where Organizations lists no paths, and no policy had asked for them.
    service.queues["ScanQueue"] = deque(
        re.sub(r'"ous": \[.*\]', '"ous": []', body) for body in service.queues["ScanQueue"]
    )
    org.policy(exclude={"ous": [unit]})
    service.drain()
    assert org.cases() == {"Older": "quarantined"}


def test_no_sweep_is_reported_as_no_age_and_a_missed_one_as_a_growing_age(org, service):
    service.tick()
    assert "HoursSinceSweep" not in service.metrics
    service.sweep()
    org.wait(hours=9)
    service.start(Function.SWEEP)  # Its scans are lost.
    service.queues["ScanQueue"].clear()
    service.tick()
    assert 9 < service.metrics["HoursSinceSweep"] < 9.2
    service.sweep()
    service.tick()
    assert service.metrics["HoursSinceSweep"] < 0.2


def test_a_reached_limit_and_a_failed_deletion_are_measured(org, service):
    org.policy(limits={"deletions_per_day": 1})
    org.orphan("A B C")
    service.sweep()
    refusing = org.gateway.failing(
        "cloudformation:DeleteStack", "ValidationError", when=lambda call: call.stack().name == "A"
    )
    with refusing:
        service.sweep()
        service.tick(3)
    wanted = {"OpenCases": 2, "FailedDeletions": 1, "HeldByLimit": 1, "UndeliveredNotices": 0}
    assert wanted.items() <= service.metrics.items()


def test_a_notice_that_cannot_be_delivered_is_measured(org, service):
    org.policy({"slack": {"channel": "C0123456789", "approvers": ["U0123456789"]}})
    org.orphan("Old")
    service.sweep()
    service.tick()
    assert service.metrics["UndeliveredNotices"] == 1


def test_ticks_suspend_and_restore_even_while_the_janitor_is_paused(monkeypatch):
    scene = Scene()
    service = Service(scene, monkeypatch)
    service.tick()
    assert scene.compute.is_off
    scene.pause()
    service.hub().keep("Old", timedelta(days=7), "still needed")
    service.tick()
    assert scene.is_back_on


def test_a_case_that_waits_on_another_account_can_be_kept_and_released(org, service):
    org.policy({"approvals": 1})
    org.deploy("Api dev/Api Db dev/Web", uses={"dev/Web": "Db"})
    org.deploy("Api dev/Api")
    service.sweep()
    service.sweep()
    assert org.case("Db").consumers == (org["dev/Web"].id,)
    service.hub().keep("Db", timedelta(days=7), "still needed")
    assert len(service.hub().publish(manifest(org, "Api dev/Api Db dev/Web")).released) == 2
