"""A stack that only keeps itself busy is not in use."""

from datetime import timedelta

import pytest

from chalicelib.resources.schedules import most_runs
from tests.steps.suspend.scene import Scene
from tests.support.compute import arn
from tests.support.resources import resource, template

RULE = resource(
    "Events::Rule", Name="nightly", ScheduleExpression="rate(1 day)", Targets=[{"Arn": arn("Job")}]
)
SCHEDULE = resource(
    "Scheduler::Schedule", ScheduleExpression="cron(0 3 * * ? *)", Target={"Arn": arn("Job")}
)
RUNS = {"TriggeredRules": "nightly", "InvocationAttemptCount": "default"}


def quarantined(timer=RULE, approvals=0):
    variables = {"Variables": {"TABLE": {"Ref": "Orders"}}}
    resources = template(
        Timer=timer,
        Job=resource("Lambda::Function", FunctionName="job", Environment=variables),
        Orders=resource("DynamoDB::Table", TableName="orders"),
        Other=resource("DynamoDB::Table", TableName="other"),
    )
    rule = {"suspend": False, "accept": ["data-loss"], "approvals": approvals}
    return Scene(rule, {"template": resources})


def run(scene, times, every=timedelta(days=1)):
    for _ in range(times):
        scene.wait(every)
        for metric, name in RUNS.items():
            scene.compute.use(metric, name)
        scene.compute.use("Invocations", "job")
        scene.compute.use("ConsumedWriteCapacityUnits", "orders", times=40)


def used(scene):
    scene.sweep()
    return {s for f in scene.case("Old").findings if f.code == "active" for s in f.subjects}


@pytest.mark.parametrize("timer", [RULE, SCHEDULE])
def test_its_own_schedule_voids_no_approval(timer):
    scene = quarantined(timer, approvals=1)
    scene.approve("Old")
    run(scene, 3)
    assert used(scene) == set()
    run(scene, 5)
    scene.sweep()
    assert scene.deleted == ["Old"]


@pytest.mark.parametrize(
    ("metric", "hours_later", "paths"),
    [
        (("Invocations", "job"), 0, {"Job", "Orders"}),
        (("ConsumedReadCapacityUnits", "orders"), 5, {"Orders"}),
        (("ConsumedReadCapacityUnits", "other"), 0, {"Other"}),
    ],
)
@pytest.mark.parametrize("timer", [RULE, SCHEDULE])
def test_one_real_use_beside_it_shows(timer, metric, hours_later, paths):
    scene = quarantined(timer)
    run(scene, 3)
    scene.wait(hours=hours_later)
    scene.compute.use(*metric)
    assert used(scene) == paths


def test_the_retries_of_a_job_that_fails_are_its_own():
    scene = quarantined()
    run(scene, 1)
    scene.compute.use("Errors", "job", times=3)
    scene.compute.use("Invocations", "job", times=2)
    assert used(scene) == set()
    scene.compute.use("Invocations", "job")
    assert "Job" in used(scene)


def test_other_schedules_of_the_same_group_excuse_nothing():
    scene = quarantined(SCHEDULE)
    run(scene, 2)
    scene.compute.use("InvocationAttemptCount", "default", times=900)
    scene.compute.use("Invocations", "job", times=5)
    assert "Job" in used(scene)


def test_a_job_that_never_rests_does_not_hide_who_else_uses_its_table():
    scene = quarantined()
    run(scene, 48, every=timedelta(hours=1))
    assert used(scene) == {"Orders"}


@pytest.mark.parametrize(
    "timer",
    [
        RULE | {"DeletionPolicy": "Retain"},
        RULE | {"Properties": RULE["Properties"] | {"EventPattern": {"source": ["shop"]}}},
        SCHEDULE | {"Properties": SCHEDULE["Properties"] | {"State": "DISABLED"}},
    ],
)
def test_a_schedule_that_stays_or_is_off_or_also_takes_events_excuses_nothing(timer):
    scene = quarantined(timer)
    run(scene, 2)
    assert used(scene) == {"Job", "Orders"}


@pytest.mark.parametrize(
    ("expression", "runs"),
    [
        ("rate(1 hour)", 157),
        ("rate(30 days)", 1),
        ("cron(0/15 8-17 ? * MON-FRI *)", 200),
        ("cron(0,30 3 * * ? *)", 14),
        ("cron(0 3 L * ? *)", 1),
        ("at(2027-01-01T00:00:00)", 1),
        ("rate(0 days)", 0),
        ("\0", 0),
    ],
)
def test_the_most_runs_in_six_and_a_half_days(expression, runs):
    assert most_runs(expression, timedelta(days=6.5)) == runs
