"""Use during the quarantine needs a person's approval."""

from datetime import timedelta

import pytest

from tests.steps.suspend.scene import Scene
from tests.support.compute import arn, function
from tests.support.resources import resource, template

BALANCER = "arn:aws:elasticloadbalancing:us-east-1:111111111111:loadbalancer/"
RESOURCES = {
    "Handler": function("handler"),
    "Jobs": resource("SQS::Queue", QueueName="jobs"),
    "Orders": resource("DynamoDB::Table", GlobalSecondaryIndexes=[{"IndexName": "by-day"}]),
    "Rest": resource("ApiGateway::RestApi", Name="Shop API"),
    "Accented": resource("ApiGateway::RestApi", Name="Café API"),
    "Japanese": resource("ApiGateway::RestApi", Name="注文"),
    "Http": resource("ApiGatewayV2::Api", ProtocolType="HTTP"),
    "Socket": resource("ApiGatewayV2::Api", ProtocolType="WEBSOCKET"),
    "Alb": resource("ElasticLoadBalancingV2::LoadBalancer"),
    "Nlb": resource("ElasticLoadBalancingV2::LoadBalancer", Type="network"),
    "Classic": resource("ElasticLoadBalancing::LoadBalancer"),
    "Kept": resource("DynamoDB::Table", "Retain"),
    "Provider": function("provider"),
    "Thing": resource("Custom::Thing", ServiceToken=arn("Provider"), Queue=arn("Seeded")),
    "Seeded": resource("SQS::Queue", QueueName="seeded"),
}

pytestmark = pytest.mark.usefixtures("each_way")


def quarantined(resources=RESOURCES):
    ids = {"Rest": "a1b2c3", "Alb": f"{BALANCER}app/web/1", "Nlb": f"{BALANCER}net/tcp/2"}
    stack = {"template": template(**resources), "physical_ids": ids | {"Japanese": "d4e5f6"}}
    scene = Scene({"suspend": False, "accept": ["data-loss"]}, stack)
    scene.compute.functions["provider"] = None
    return scene


@pytest.mark.parametrize(
    ("path", "metric"),
    [
        ("Handler", ("Invocations", "handler")),
        ("Handler", ("Throttles", "handler")),
        ("Jobs", ("NumberOfMessagesSent", "jobs")),
        ("Orders", ("ConsumedWriteCapacityUnits", "old-orders")),
        ("Orders", ("ConsumedReadCapacityUnits", "old-orders", "by-day")),
        ("Rest", ("Count", "Shop API")),
        ("Accented", ("Count", "Caf API")),
        ("Japanese", ("Count", "d4e5f6")),
        ("Seeded", ("NumberOfMessagesSent", "seeded")),
        ("Provider", ("Invocations", "provider")),
        ("Http", ("Count", "old-http")),
        ("Socket", ("MessageCount", "old-socket")),
        ("Alb", ("RequestCount", "app/web/1")),
        ("Alb", ("HTTPCode_ELB_503_Count", "app/web/1")),
        ("Nlb", ("NewFlowCount", "net/tcp/2")),
        ("Classic", ("RequestCount", "old-classic")),
    ],
)
def test_any_use_stops_an_unattended_deletion(path, metric):
    scene = quarantined()
    scene.compute.use(*metric, times=0.5)
    scene.pass_days(8)
    assert scene.case("Old").review_concerns >= {f"active:{path}"}
    assert scene.deleted == []


def test_earlier_use_and_that_of_retained_resources_is_no_alarm():
    scene = quarantined()
    scene.compute.metrics["Invocations", "handler"].append((scene["Old"].created, 900))
    scene.compute.use("ConsumedReadCapacityUnits", "old-kept")
    scene.compute.use("NumberOfMessagesSent", "jobs", times=0)
    scene.pass_days(8)
    assert scene.deleted == ["Old"]


def test_a_growing_count_changes_nothing_and_a_newly_used_resource_voids_the_approval():
    scene = quarantined()
    scene.compute.use("Invocations", "handler", times=120)
    scene.sweep()
    assert "Handler (100 invocations or more)" in scene.findings("Old")["active"]
    approved = scene.approve("Old")
    scene.compute.use("Invocations", "handler", times=500)
    scene.sweep()
    assert scene.case("Old").etag == approved.etag
    scene.compute.use("Invocations", "handler", times=5000)
    scene.sweep()
    assert scene.case("Old").approvals
    scene.compute.use("NumberOfMessagesSent", "jobs")
    scene.sweep()
    assert not scene.case("Old").approvals


def test_a_new_quarantine_forgets_the_use_in_the_last():
    scene = quarantined()
    scene.compute.use("Invocations", "handler")
    scene.sweep()
    assert "active" in scene.codes("Old")
    scene.policy({"accept": ["data-loss"]})
    scene.sweep()
    assert "active" not in scene.codes("Old")


@pytest.mark.parametrize("status", ["Forbidden", "InternalError", "PartialData", None])
def test_an_answer_that_is_not_complete_is_not_taken_for_silence(status):
    scene = quarantined({"Http": RESOURCES["Http"]})
    results = [{"Id": "m0", "StatusCode": status, "Values": []}] if status else []
    scene.gateway.on("cloudwatch:GetMetricData", lambda _: {"MetricDataResults": results})
    scene.pass_days(8)
    assert (scene.codes("Old"), scene.deleted) == ({"unreadable"}, [])


def test_use_on_a_later_page_is_seen():
    def page(call):
        if "NextToken" in call.params:
            return {"MetricDataResults": [{"Id": "m0", "StatusCode": "Complete", "Values": [2]}]}
        return {"MetricDataResults": [{"Id": "m0", "StatusCode": "PartialData"}], "NextToken": "1"}

    scene = quarantined({"Http": RESOURCES["Http"]})
    scene.gateway.on("cloudwatch:GetMetricData", page)
    scene.sweep()
    assert scene.codes("Old") == {"active"}


def test_three_hundred_functions_take_two_calls():
    scene = quarantined({f"F{n:03}": function(f"f{n}") for n in range(300)})
    scene.compute.use("Invocations", "f299")
    scene.sweep()
    assert scene.case("Old").review_concerns == {"active:F299"}
    assert len(scene.gateway.made("cloudwatch:GetMetricData")) == 2


def test_a_failed_deletions_own_calls_to_a_provider_are_no_alarm():
    scene = quarantined()
    scene["Old"].undeletable = ("Jobs",)
    scene.pass_days(8)
    scene.compute.use("Invocations", "provider")
    scene.next_tick()
    scene.sweep()
    assert scene.cases() == {"Old": "failed"}
    assert "active" not in scene.codes("Old")


def test_use_of_a_replica_in_another_region_is_seen():
    def only_in_ireland(call):
        values = [1] if call.region == "eu-west-1" else []
        ids = [query["Id"] for query in call.params["MetricDataQueries"]]
        results = [{"Id": i, "StatusCode": "Complete", "Values": values} for i in ids]
        return {"MetricDataResults": results}

    replicas = [{"Region": "us-east-1"}, {"Region": "eu-west-1"}]
    scene = quarantined({"Orders": resource("DynamoDB::GlobalTable", Replicas=replicas)})
    scene.gateway.on("cloudwatch:GetMetricData", only_in_ireland)
    scene.sweep()
    assert "active:Orders" in scene.case("Old").review_concerns


@pytest.mark.parametrize(("days", "minutes"), [(16, 5), (64, 60)])
def test_an_old_quarantine_asks_from_a_time_that_cloudwatch_will_not_round_down(days, minutes):
    scene = quarantined({"Http": RESOURCES["Http"]})
    scene.wait(minutes=7)
    scene.policy({"action": "quarantine"})
    scene.sweep()
    scene.pass_days(days)
    start = scene.gateway.made("cloudwatch:GetMetricData")[-1].params["StartTime"]
    assert start.timestamp() % (minutes * 60) == 0
    assert timedelta(0) < start - scene.case("Old").clock_started_at < timedelta(minutes=minutes)


def approved_for_its_own_schedule():
    scene = Scene()
    scene.compute.use("Invocations", "worker")
    scene.sweep()
    scene.approve("Old")
    return scene.suspended()


def test_an_approval_of_earlier_use_does_not_cover_callers_that_a_suspension_refuses():
    scene = approved_for_its_own_schedule()
    scene.pass_days(1)
    scene.compute.use("Throttles", "worker")
    scene.next_tick()
    assert scene.is_back_on
    scene.pass_days(8)
    assert (scene.deleted, scene.is_back_on) == ([], True)
    assert any("still being used" in finding.message for finding in scene.case("Old").findings)
    scene.approve("Old")
    scene.suspended().pass_days(1)
    scene.compute.use("Throttles", "worker")
    scene.pass_days(6.01)
    assert scene.deleted == ["Old"]


def test_work_that_was_under_way_when_it_was_switched_off_is_no_new_use():
    scene = approved_for_its_own_schedule()
    scene.wait(minutes=10)
    scene.compute.use("Throttles", "worker")
    scene.pass_days(7.01)
    assert scene.deleted == ["Old"]
