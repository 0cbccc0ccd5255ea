"""When a stack is switched off, what is, and what that means for its deletion."""

from datetime import timedelta

import pytest

from chalicelib.cases.journal_store import load_journal, load_journals
from chalicelib.cli.show import show_case
from chalicelib.jobs.plan import plan
from tests.steps.suspend.scene import Scene
from tests.support.compute import arn, function, one_of_each
from tests.support.org import OPERATOR, PROD
from tests.support.resources import ordinary, resource, template

EVENTS = f"arn:aws:events:us-east-1:{PROD}"

pytestmark = pytest.mark.usefixtures("each_way")


def with_also(**resources):
    stack = one_of_each()
    stack["template"]["Resources"] |= resources
    return stack


def test_triggers_stop_before_what_they_drive_and_start_after_it():
    scene = Scene().suspended()
    assert scene.compute.changes == [
        *("PutRule", "DisableRule", "UpdateSchedule", "UpdateEventSourceMapping"),
        *("PutFunctionConcurrency", "PutFunctionConcurrency"),
        *("RegisterScalableTarget", "UpdateService"),
    ]
    scene.keep("Old")
    scene.tick()
    assert scene.compute.changes[8:] == [
        *("UpdateService", "RegisterScalableTarget"),
        *("DeleteFunctionConcurrency", "PutFunctionConcurrency"),
        *("UpdateEventSourceMapping", "UpdateSchedule", "EnableRule", "PutRule"),
    ]
    assert scene.is_back_on
    assert "Capped (function), which was 7" in scene.events("suspended")[0]
    assert f"{OPERATOR} is keeping it" in scene.events("restored")[0]


def test_nothing_is_switched_off_by_default_by_a_plan_or_by_the_run_that_opens_the_case():
    unasked = Scene({"suspend": False})
    unasked.tick()
    asked = Scene()
    plan(asked.janitor())
    assert unasked.compute.changes == asked.compute.changes == []
    asked.suspended()


def test_nested_stacks_are_switched_off_too():
    scene = Scene(stack={"template": template(Inner=resource("CloudFormation::Stack"))})
    inner = scene.create("Inner", parent=scene["Old"], logical_id="Inner", **one_of_each())
    scene["Old"].physical_ids["Inner"] = inner.id
    scene.update("Old")
    scene.sweep()
    scene.approve("Old")
    assert "Inner/Worker (function)" in scene.suspended().case("Old").switched_off


def test_a_late_approval_still_gives_a_whole_quarantine_switched_off():
    scene = Scene(stack=with_also(Orders=resource("DynamoDB::Table")))
    scene.pass_days(10)
    assert scene.compute.changes == []
    assert scene.case("Old").waiting_for == "an approval (data-loss), before it is switched off"
    scene.approve("Old")
    scene.suspended()
    with scene.deleting_nothing():
        scene.pass_days(6.99)
    scene.pass_days(0.02)
    assert scene.cases() == {"Old": "deleted"}
    assert not load_journals(scene.table)


def test_a_stack_with_nothing_to_switch_off_keeps_its_clock_and_needs_no_role():
    scene = Scene(stack={"template": template(Topic=resource("SNS::Topic"))})
    scene.pass_days(7.01)
    assert scene.deleted == ["Old"]
    assert not any("suspend" in c.params["RoleArn"] for c in scene.gateway.made("sts:AssumeRole"))


def test_a_rule_that_only_quarantines_switches_off_and_never_deletes():
    scene = Scene({"action": "quarantine"}).suspended()
    scene.pass_days(30)
    assert (scene.deleted, scene.compute.is_off) == ([], True)


def test_a_pause_holds_it_up():
    scene = Scene()
    scene.pause()
    scene.tick()
    assert scene.compute.changes == []
    scene.resume()
    scene.suspended()


def test_it_waits_for_the_window():
    scene = Scene(window={"days": ["tue"]})
    scene.tick()
    assert scene.compute.changes == []
    scene.pass_days(1)
    assert scene.compute.is_off


def test_suspensions_and_deletions_each_have_the_days_allowance():
    scene = Scene({"quarantine": "1h"}, limits={"deletions_per_day": 1}).suspended()
    scene.compute.functions["later"] = None
    scene.create("Later", app="blog", template=template(Handler=function("later")))
    scene.orphan("Later", app="blog")
    scene.sweep(2)
    assert "1 a day switched off in all" in scene.case("Later").waiting_for
    scene.pass_days(0.1)
    assert (scene.deleted, scene.compute.functions["later"]) == (["Old"], None)
    scene.pass_days(1)
    assert scene.compute.functions["later"] == 0


@pytest.mark.parametrize("event", [Scene.release, Scene.pause, lambda s: s.keep("Old")])
def test_what_happens_during_the_recheck_stops_it(event):
    scene = Scene()
    scene.gateway.once_before("sts:AssumeRole", lambda: event(scene), is_the_suspend_role)
    scene.tick()
    assert any(map(is_the_suspend_role, scene.gateway.made("sts:AssumeRole")))
    assert scene.compute.changes == []


def is_the_suspend_role(call):
    return call.params["RoleArn"].endswith("/cdk-janitor-suspend")


def test_without_the_role_it_says_so_and_deletes_nothing_until_the_rule_stops_asking():
    scene = Scene()
    with scene.gateway.failing("sts:AssumeRole", "AccessDenied", when=is_the_suspend_role):
        scene.pass_days(8)
        assert "cannot assume cdk-janitor-suspend" in scene.case("Old").waiting_for
        assert scene.deleted == []
        scene.policy({})
        scene.sweep(2)
    assert scene.deleted == ["Old"]


def test_a_passing_failure_is_tried_again_within_the_hour():
    scene = Scene()
    with scene.gateway.failing("lambda:PutFunctionConcurrency"):
        scene.tick()
    assert "Capped (function): lambda:PutFunctionConcurrency" in scene.case("Old").waiting_for
    for _ in range(13):
        scene.next_tick()
    assert scene.compute.is_off
    scene.release()
    scene.tick()
    assert scene.is_back_on


@pytest.mark.parametrize(
    ("refused", "kind", "held_back"),
    [
        ("lambda:UpdateEventSourceMapping", "functions", "worker"),
        ("application-autoscaling:RegisterScalableTarget", "services", "service/main/web"),
    ],
)
def test_what_is_refused_is_left_running_with_what_relies_on_it(refused, kind, held_back, capsys):
    scene = Scene()
    with scene.gateway.failing(refused, "AccessDeniedException"):
        scene.tick()
    assert scene.compute.state[kind][held_back] == scene.at_first[kind][held_back]
    assert len(load_journal(scene.table, scene["Old"].id).changes) == 6
    capsys.readouterr()
    show_case(scene.case("Old"))
    off, _, left = capsys.readouterr().out.partition("Left running")
    assert "Capped (function)" in off.partition("Switched off")[2]
    assert f"{refused} failed" in left
    assert "is still on" in left


def test_what_could_not_be_put_back_exactly_is_left_running():
    stack = with_also(
        Web=resource("ECS::Service", VolumeConfigurations=[{"Name": "data"}]),
        Capped=resource("Lambda::Function", "Retain", FunctionName="capped"),
        Host=resource("EC2::Instance"),
    )
    scene = Scene({"accept": ["data-loss"]}, stack)
    scene.compute.rules["default", "nightly"]["ManagedBy"] = "states.amazonaws.com"
    scene.compute.schedules["jobs", "hourly"]["StartDate"] = scene.clock() - timedelta(days=9)
    scene.tick()
    case = scene.case("Old")
    assert [line.split()[0] for line in case.switched_off] == ["Audit", "Poll", "Worker"]
    left = {line.split()[0] for line in case.left_running}
    assert left == {"Web", "Capped", "Host", "Nightly", "Hourly"}
    assert len(scene.compute.changes) == 3


def test_what_was_off_already_is_not_switched_on_later():
    scene = Scene()
    scene.compute.functions["capped"] = 0
    scene.compute.rules["default", "nightly"]["State"] = "DISABLED"
    scene.at_first = scene.compute.state
    scene.suspended().release()
    scene.tick()
    assert scene.is_back_on


def throttled_in(resources):
    scene = Scene({"accept": ["data-loss", "log-loss"]}, {"template": resources})
    held = scene["Old"].resources.items()
    names = {scene["Old"].physical_id(n): n for n, kind in held if kind.endswith("::Function")}
    scene.compute.functions = dict.fromkeys(names)
    scene.sweep()
    assert scene.case("Old").suspended_at
    return {names[name] for name, limit in scene.compute.functions.items() if limit == 0}


def test_no_part_of_a_provider_is_throttled():
    definition = {"Fn::Join": ["", ['{"Resource":"', arn("Poller"), '"}']]}
    resources = template(
        Thing=resource("Custom::Thing", ServiceToken=arn("Framework")),
        Framework=function("framework", ON_EVENT=arn("OnEvent"), WAITER={"Ref": "Waiter"}),
        OnEvent=function("on-event"),
        Waiter=resource("StepFunctions::StateMachine", DefinitionString=definition),
        Poller=function("poller", IS_COMPLETE=arn("IsComplete")),
        IsComplete=function("is-complete"),
        Told=resource("Custom::Told", ServiceToken={"Ref": "Topic"}),
        Topic=resource("SNS::Topic"),
        Link=resource("SNS::Subscription", TopicArn={"Ref": "Topic"}, Endpoint=arn("Listener")),
        Listener=function("listener"),
        ForOthers=function("for-others", USER_ON_EVENT_FUNCTION_ARN=arn("TheirHandler")),
        TheirHandler=function("their-handler"),
        Ordinary=function("on-event-2"),
    )
    assert throttled_in(resources) == {"Ordinary"}


def test_a_function_that_a_cdk_handler_only_configures_is_throttled():
    assert throttled_in(ordinary("Uploads")) == {"Handler886CB40B"}


def test_no_function_is_throttled_while_a_provider_is_unknown():
    unknown = resource("Custom::Thing", ServiceToken="{{resolve:ssm:/provider}}")
    assert throttled_in(template(Thing=unknown, Handler=function("handler"))) == set()


def test_no_function_is_throttled_while_a_staying_stack_uses_the_tree():
    scene = Scene()
    scene["Old"].exports = {"token": "anything"}
    scene.create("User", app=None, imports=("token",))
    scene.sweep()
    assert scene.compute.changes == []
    scene.waive("Old", "in-use")
    scene.approve("Old")
    scene.tick()
    assert scene.compute.functions == scene.at_first["functions"]
    assert scene.compute.services == {"service/main/web": 0}


def test_a_producer_stays_on_until_its_consumers_are_gone():
    scene = Scene()
    scene["Old"].exports = {"token": "anything"}
    scene.create("User", app="blog", imports=("token",))
    scene.orphan("User", app="blog")
    scene.sweep(2)
    assert scene.compute.changes == []
    scene.pass_days(7.01)
    assert (scene.deleted, scene.compute.is_off) == (["User"], True)


@pytest.mark.parametrize(
    ("physical_id", "bus", "found_on"),
    [
        ("audit", "orders", "orders"),
        ("audit", f"{EVENTS}:event-bus/orders", "orders"),
        (f"{EVENTS}:event-bus/orders|audit", f"{EVENTS}:event-bus/orders", "orders"),
        (f"{EVENTS}:rule/orders/audit", "{{resolve:ssm:/bus}}", "orders"),
        ("aws.partner/a.example/1|audit", "aws.partner/a.example/1", "aws.partner/a.example/1"),
    ],
)
def test_a_rule_is_found_by_any_form_of_its_id(physical_id, bus, found_on):
    stack = with_also(Audit=resource("Events::Rule", EventBusName=bus))
    stack["physical_ids"]["Audit"] = physical_id
    scene = Scene(stack=stack)
    scene.compute.rules[found_on, "audit"] = scene.compute.rules.pop(("orders", "audit"))
    scene.suspended()


def test_a_rule_on_another_accounts_bus_is_not_mistaken_for_its_namesake_here():
    bus = "arn:aws:events:us-east-1:999999999999:event-bus/orders"
    scene = Scene(stack=with_also(Audit=resource("Events::Rule", EventBusName=bus)))
    scene.tick()
    assert scene.compute.rules["orders", "audit"] == scene.at_first["rules"]["orders", "audit"]
    assert scene.case("Old").left_running == (
        "Audit (rule): its event bus is in another account or region",
    )


def test_what_cannot_be_found_is_named_and_holds_nothing_else_back():
    scene = Scene()
    scene.compute.mappings.clear()
    scene.compute.scaling.clear()
    scene.tick()
    assert scene.case("Old").left_running == ("Poll (event source mapping): it was not found",)
    assert (scene.compute.functions["worker"], *scene.compute.services.values()) == (0, 0)


def test_a_service_that_someone_stopped_is_not_started_by_holding_its_auto_scaling():
    scene = Scene()
    scene.compute.services["service/main/web"] = 0
    targets = {"ScalableTargets": [{"MinCapacity": 1, "MaxCapacity": 4}]}
    scene.gateway.on("application-autoscaling:DescribeScalableTargets", lambda _: targets)
    scene.tick()
    assert scene.case("Old").suspended_at
    assert not {"RegisterScalableTarget", "UpdateService"} & set(scene.compute.changes)


@pytest.mark.parametrize("code", ["ClientException", "PlatformUnknownException"])
def test_a_lasting_refusal_by_ecs_does_not_leave_the_work_unfinished(code):
    scene = Scene()
    with scene.gateway.failing("ecs:UpdateService", code):
        scene.tick()
    assert scene.case("Old").suspended_at
    assert [line.split()[0] for line in scene.case("Old").left_running] == ["Web"]


def test_tries_that_failed_on_earlier_days_do_not_add_up_to_more_than_a_days_allowance():
    stack = {"template": template(Handler=function("worker"))}
    scene = Scene(stack=stack, limits={"deletions_per_day": 1})
    scene.create("Later", app="blog", template=template(Handler=function("capped")))
    scene.orphan("Later", app="blog")
    with scene.gateway.failing("lambda:PutFunctionConcurrency"):
        for _ in range(3):
            scene.pass_days(1)
    scene.pass_days(1)
    assert list(scene.compute.functions.values()).count(0) == 1
