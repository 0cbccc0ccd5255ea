"""Whatever was switched off is put back exactly, whatever goes wrong on the way."""

from itertools import count

import pytest

from chalicelib.cases.journal_store import SUSPENSION, load_journals
from chalicelib.errors import JanitorError
from tests.steps.suspend.scene import STAYING, SUSPENDING, Scene
from tests.support.compute import function, one_of_each
from tests.support.gateway import Crash
from tests.support.org import PROD
from tests.support.resources import template

WORKER = f"arn:aws:lambda:us-east-1:{PROD}:function:worker"
CAUSES = {
    "released": Scene.release,
    "kept": lambda s: s.keep("Old"),
    "protected": lambda s: setattr(s["Old"], "protected", True),
    "updated": lambda s: s.update("Old"),
    "being updated": lambda s: s.update("Old", "UPDATE_IN_PROGRESS"),
    "a new caller": lambda s: s.create("New", None, template=template(F=function("f", TO=WORKER))),
    "refused calls": lambda s: s.compute.use("Throttles", "worker"),
    "rule changed": lambda s: s.policy(SUSPENDING | {"suspend": False}),
    "another rule first": lambda s: s.policy({"name": "new", "action": "report"}, SUSPENDING),
    "account left out": lambda s: s.policy(SUSPENDING, exclude={"accounts": [PROD]}),
    "unit left out": lambda s: s.policy(SUSPENDING, exclude={"ous": ["ou-sim1-prod"]}),
    "region left out": lambda s: s.policy(SUSPENDING, regions=["eu-west-1"]),
}

pytestmark = pytest.mark.usefixtures("each_way")


@pytest.mark.parametrize("paused", [False, True], ids=["running", "paused"])
@pytest.mark.parametrize("cause", CAUSES)
def test_one_tick_restores_everything(cause, paused):
    scene = Scene().suspended()
    if paused:
        scene.pause()
    scene.next_tick()
    assert scene.compute.is_off
    CAUSES[cause](scene)
    scene.next_tick()
    assert scene.is_back_on
    scene.next_tick()
    assert len(scene.compute.changes) == 16
    assert len(scene.events("restored")) == 1


def test_the_journal_of_a_closed_case_is_due():
    scene = Scene().suspended()
    scene.release()
    assert [key.partition for key in scene.table.due(scene.clock())] == [SUSPENSION]


def tick_and_die(scene, step):
    """Die just after that many writes, to the table or to AWS. False if the tick had fewer."""
    commit, writes = scene.table.commit, count(1)

    def wrote():
        if next(writes) == step:
            raise Crash

    def dying_commit(batch):
        etags = commit(batch)
        wrote()
        return etags

    scene.table.commit = dying_commit
    scene.gateway.after.append(lambda c: wrote() if (c.role or "").endswith("-suspend") else None)
    try:
        scene.tick()
    except Crash:
        return True
    finally:
        scene.table.commit = commit
        scene.gateway.after.pop()
    return False


def crashed_scenes(prepare):
    for step in count(1):
        scene = prepare()
        if not tick_and_die(scene, step):
            assert step > 17  # eight calls, a journal entry for each, a beginning and an end
            return
        yield scene


def test_after_a_crash_at_any_step_of_switching_off_the_next_tick_finishes():
    for scene in crashed_scenes(Scene):
        scene.next_tick()
        assert scene.compute.is_off
        assert (len(scene.compute.changes), len(scene.events("suspended"))) == (8, 1)
        scene.release()
        scene.next_tick()
        assert scene.is_back_on


def test_after_a_crash_at_any_step_of_switching_off_the_next_tick_can_restore():
    for scene in crashed_scenes(Scene):
        scene.release()
        scene.next_tick()
        assert scene.is_back_on


def test_after_a_crash_at_any_step_of_restoring_the_next_tick_finishes():
    def kept():
        scene = Scene().suspended()
        scene.keep("Old")
        return scene

    for scene in crashed_scenes(kept):
        scene.next_tick()
        assert scene.is_back_on
        assert (len(scene.compute.changes), len(scene.events("restored"))) == (16, 1)


@pytest.mark.parametrize("call", ["events:DisableRule", "lambda:PutFunctionConcurrency"])
@pytest.mark.parametrize("minutes_stalled", [0, 5])
def test_a_release_and_a_second_worker_during_a_call_leave_nothing_off(call, minutes_stalled):
    scene = Scene()

    def meanwhile():
        scene.release()
        scene.wait(minutes=minutes_stalled)
        scene.tick()

    scene.gateway.once_before(call, meanwhile)
    scene.tick()
    scene.next_tick()
    assert scene.is_back_on


def test_two_workers_restore_each_thing_once():
    scene = Scene().suspended()
    scene.release()
    scene.gateway.once_before("scheduler:UpdateSchedule", scene.tick)
    scene.tick()
    assert scene.is_back_on
    assert len(scene.compute.changes) == 16


def test_a_stale_read_just_after_a_change_does_not_leave_it_off():
    scene = Scene().suspended()
    scene.release()
    scene.gateway.on("lambda:GetEventSourceMapping", lambda _: {"State": "Enabled"})
    scene.tick()
    assert scene.is_back_on


def test_what_someone_has_changed_since_is_left_alone_and_reported():
    scene = Scene().suspended()
    scene.compute.functions["capped"] = scene.at_first["functions"]["capped"] = 50
    for schedules in (scene.compute.schedules, scene.at_first["schedules"]):
        schedules["jobs", "hourly"]["Description"] = "Edited"
    del scene.compute.rules["orders", "audit"], scene.at_first["rules"]["orders", "audit"]
    scene.release()
    scene.next_tick()
    assert scene.is_back_on
    [report] = scene.events("restored")
    assert "Capped (function): left alone, because someone has set it to 50" in report
    assert "Audit (rule): gone" in report


def test_switching_one_thing_back_on_restores_the_rest_and_asks_a_person():
    scene = Scene().suspended()
    scene.compute.functions["worker"] = None
    scene.next_tick()
    assert scene.is_back_on
    scene.pass_days(8)
    assert "Worker (function)" in scene.findings("Old")["changed-since-drop"]
    assert (scene.deleted, scene.is_back_on) == ([], True)
    scene.approve("Old")
    scene.suspended().pass_days(7.01)
    assert scene.deleted == ["Old"]


def test_a_failure_is_reported_once_and_keeps_only_its_own_trigger_off():
    scene = Scene().suspended()
    scene.release()
    with scene.gateway.failing("lambda:DeleteFunctionConcurrency", "AccessDeniedException"):
        scene.next_tick()
        scene.next_tick()
    assert [line.split()[0] for line in scene.case("Old").switched_off] == ["Poll", "Worker"]
    [report] = scene.events("restore-failed")
    assert "AccessDeniedException" in report
    scene.next_tick()
    assert scene.is_back_on


def test_a_deploy_of_the_app_is_borne_for_an_hour():
    scene = Scene().suspended()
    for _ in range(2):
        scene.update(STAYING, "UPDATE_IN_PROGRESS")
        for _ in range(10):
            scene.next_tick()
        assert scene.codes("Old") == {"busy"}
        scene.update(STAYING)
        scene.next_tick()
    assert len(scene.compute.changes) == 8
    scene.update(STAYING, "UPDATE_IN_PROGRESS")
    for _ in range(13):
        scene.next_tick()
    assert scene.is_back_on


def test_after_a_restoration_the_time_switched_off_starts_again():
    scene = Scene().suspended()
    scene.pass_days(6)
    scene["Old"].protected = True
    scene.next_tick()
    scene["Old"].protected = False
    with scene.deleting_nothing():
        scene.pass_days(2)
        scene.pass_days(6.9)
    scene.pass_days(0.2)
    assert scene.deleted == ["Old"]


def test_a_failed_deletion_stays_off_until_the_stack_is_kept():
    scene = Scene().suspended()
    scene["Old"].undeletable = ("Web",)
    scene.pass_days(7.01)
    scene.next_tick()
    assert (scene.cases(), scene.compute.is_off) == ({"Old": "failed"}, True)
    scene.keep("Old")
    scene.next_tick()
    assert scene.is_back_on


def test_nothing_is_switched_on_during_a_deletion_and_its_end_discards_the_journal():
    scene = Scene().suspended()
    scene["Old"].deletion_seconds = 3600
    scene.pass_days(7.01)
    scene.policy({"action": "report"})
    scene.next_tick()
    assert scene.cases() == {"Old": "deleting"}
    for kind in scene.at_first:
        getattr(scene.compute, kind).clear()
    scene.pass_days(0.1)
    assert (len(scene.compute.changes), load_journals(scene.table)) == (8, [])
    assert scene.case("Old").history[-1].action == "deleted"


def test_a_quiet_tick_reads_no_template_and_rewrites_no_case():
    scene = Scene().suspended()
    scene.next_tick()
    etag = scene.case("Old").etag
    scene.gateway.calls.clear()
    scene.next_tick()
    assert not scene.gateway.made("cloudformation:GetTemplate")
    assert {call.account for call in scene.gateway.made("cloudformation:*")} == {PROD}
    assert scene.case("Old").etag == etag


def test_what_someone_switches_on_during_an_unfinished_suspension_is_not_switched_off_again():
    scene = Scene()
    with scene.gateway.failing("ecs:UpdateService", "ServerException"):
        scene.tick()
    scene.compute.functions["worker"] = None
    for _ in range(14):
        scene.next_tick()
    assert scene.is_back_on
    assert "Worker (function)" in scene.findings("Old")["changed-since-drop"]


def test_auto_scaling_that_outlives_its_service_is_not_owed_for_ever():
    scene = Scene().suspended()
    scene.compute.services.clear()
    scene.keep("Old")
    with scene.gateway.failing("*:RegisterScalableTarget", "ValidationException"):
        scene.next_tick()
    assert not load_journals(scene.table)


@pytest.mark.one_way("command")  # In Lambda that is the tick's work.
@pytest.mark.parametrize("cause", ["released", "kept"])
def test_a_sweep_restores_a_wanted_stack_even_if_it_cannot_list_the_organization(cause):
    scene = Scene().suspended()
    CAUSES[cause](scene)
    with scene.gateway.failing("organizations:*", "AccessDenied"), pytest.raises(JanitorError):
        scene.sweep()
    assert scene.is_back_on


@pytest.mark.parametrize("cause", CAUSES)
def test_without_a_tick_one_sweep_restores_everything(cause):
    scene = Scene().suspended()
    scene.wait(hours=1)
    CAUSES[cause](scene)
    scene.sweep()
    assert scene.is_back_on


def declaring_off(**off):
    stack = one_of_each()
    for name, properties in off.items():
        stack["template"]["Resources"][name]["Properties"] |= properties
    return stack


OFF = {
    "Nightly": {"State": "DISABLED"},
    "Poll": {"Enabled": False},
    "Capped": {"ReservedConcurrentExecutions": 0},
}


def test_what_a_redeploy_has_asked_to_be_off_is_not_switched_on():
    scene = Scene().suspended()
    scene.update("Old", template=declaring_off(**OFF)["template"])
    scene.release()
    scene.next_tick()
    scene.at_first["rules"]["default", "nightly"]["State"] = "DISABLED"
    scene.at_first["mappings"]["a" * 36] = "Disabled"
    scene.at_first["functions"]["capped"] = 0
    assert scene.is_back_on
    assert "a later deploy asks for it to be off" in scene.events("restored")[0]


def test_what_ran_although_its_template_always_said_off_comes_back_after_a_redeploy():
    scene = Scene(stack=declaring_off(**OFF, Web={"DesiredCount": 0})).suspended()
    scene.update("Old")
    scene.release()
    scene.next_tick()
    assert scene.is_back_on


@pytest.mark.parametrize("status", ["UPDATE_IN_PROGRESS", "UPDATE_COMPLETE"])
def test_a_redeploy_that_is_unfinished_or_unreadable_keeps_nothing_off(status):
    scene = Scene().suspended()
    scene.update("Old", status, template=declaring_off(**OFF)["template"])
    scene.release()
    with scene.gateway.failing("*:GetTemplate", when=lambda _: status == "UPDATE_COMPLETE"):
        scene.next_tick()
    assert scene.is_back_on
