"""Exactly which metrics are asked for: CloudWatch answers a wrong question with silence."""

import pytest

from chalicelib.judge.findings import active
from chalicelib.judge.findings.not_checked import not_checked
from chalicelib.model.forecast import Fate
from chalicelib.model.meter import Meter
from chalicelib.references.index import IndexEntry, Unresolved
from chalicelib.resources.forecast import Forecast
from chalicelib.resources.templates.resolve import UNKNOWN
from chalicelib.resources.tree import Tree, TreeMember
from tests.support.cases import attempt, due
from tests.support.parts import part
from tests.support.values import ACCOUNT, REGION, key, minute, stack

BALANCER = f"arn:aws:elasticloadbalancing:{REGION}:{ACCOUNT}:loadbalancer/x/web/1"
V2 = "ElasticLoadBalancingV2::LoadBalancer"
TOKEN = f"arn:aws:lambda:{REGION}:{ACCOUNT}:function:provider"
READS, WRITES = "ConsumedReadCapacityUnits", "ConsumedWriteCapacityUnits"
WORKER, JOBS = part("Worker", "Lambda::Function"), part("Jobs", "SQS::Queue")


@pytest.mark.parametrize(
    ("it", "asked", "metrics"),
    [
        (part("It", "Lambda::Function"), "Lambda FunctionName it", "Invocations Throttles"),
        (
            part("It", "SQS::Queue", f"https://sqs.amazonaws.com/{ACCOUNT}/jobs"),
            "SQS QueueName jobs",
            "NumberOfMessagesSent NumberOfMessagesReceived",
        ),
        (
            part("It", "SNS::Topic", "arn:aws:sns:r:1:news"),
            "SNS TopicName news",
            "NumberOfMessagesPublished",
        ),
        (
            part("It", "StepFunctions::StateMachine"),
            "States StateMachineArn it",
            "ExecutionsStarted",
        ),
        (
            part("It", "AppSync::GraphQLApi", "arn:apis/a1"),
            "AppSync GraphQLAPIId a1",
            "Latency ConnectSuccess",
        ),
        (part("It", "Events::EventBus"), "Events EventBusName it", "MatchedEvents"),
        (
            part("It", "Kinesis::Stream"),
            "Kinesis StreamName it",
            "IncomingRecords GetRecords.Records",
        ),
        (part("It", "RDS::DBCluster", "It"), "RDS DBClusterIdentifier it", "DatabaseConnections"),
        (part("It", "RDS::DBInstance"), "RDS DBInstanceIdentifier it", "DatabaseConnections"),
        (
            part("It", "EC2::NatGateway"),
            "NATGateway NatGatewayId it",
            "ConnectionAttemptCount BytesOutToDestination",
        ),
        (part("It", "DynamoDB::Table"), "DynamoDB TableName it", f"{READS} {WRITES}"),
        (part("It", "ApiGateway::RestApi", Name="Café"), "ApiGateway ApiName Caf", "Count"),
        (part("It", "ApiGateway::RestApi", Name="注文"), "ApiGateway ApiName it", "Count"),
        (
            part("It", "ApiGateway::RestApi", Body={"info": {"title": "Shop"}}),
            "ApiGateway ApiName Shop",
            "Count",
        ),
        (part("It", "ApiGatewayV2::Api", ProtocolType="HTTP"), "ApiGateway ApiId it", "Count"),
        (
            part("It", "ApiGatewayV2::Api", ProtocolType="WEBSOCKET"),
            "ApiGateway ApiId it",
            "ConnectCount MessageCount",
        ),
        (
            part("It", V2, BALANCER),
            "ApplicationELB LoadBalancer x/web/1",
            "RequestCount HTTPCode_ELB_503_Count HTTP_Redirect_Count HTTP_Fixed_Response_Count",
        ),
        (
            part("It", V2, BALANCER, Type="network"),
            "NetworkELB LoadBalancer x/web/1",
            "NewFlowCount TCP_ELB_Reset_Count",
        ),
        (
            part("It", V2, BALANCER, Type="gateway"),
            "GatewayELB LoadBalancer x/web/1",
            "NewFlowCount",
        ),
        (
            part("It", "ElasticLoadBalancing::LoadBalancer"),
            "ELB LoadBalancerName it",
            "RequestCount",
        ),
    ],
)
def test_a_resource_is_asked_about_as_cloudwatch_knows_it(it, asked, metrics):
    service, *dimension = asked.split()
    meters = active.meters_of(active.watched_parts(due(), [it]))
    assert [(m.path, m.region, m.namespace, m.metric, m.dimensions) for m in meters] == [
        ("It", REGION, f"AWS/{service}", metric, (tuple(dimension),)) for metric in metrics.split()
    ]


def test_a_user_pool_is_asked_about_client_by_client():
    parts = [
        part("It", "Cognito::UserPool"),
        part("Web", "Cognito::UserPoolClient", UserPoolId="it"),
    ]
    meters = active.meters_of(active.watched_parts(due(), parts))
    assert {m.dimensions for m in meters if m.path == "It"} == {
        (("UserPool", "it"), ("UserPoolClient", client)) for client in ("web", "Admin")
    }


@pytest.mark.parametrize(("name", "real"), [("Caf? API", "Caf API"), ("??", "it"), ("A?", "A?")])
def test_a_name_that_get_template_may_have_mangled_never_reads_as_unused(name, real):
    api = [part("It", "ApiGateway::RestApi", Name=name)]
    totals = {m: int(m.dimensions == (("ApiName", real),)) for m in active.meters_of(api)}
    assert [f.code for f in active.active_findings(api, totals)] == ["active"]
    assert [f.code for f in active.active_findings(api, dict.fromkeys(totals, 0))] == [
        "not-checked"
    ]


def test_a_front_door_with_no_meter_is_noted():
    parts = [part("Site", "S3::Bucket", WebsiteConfiguration={}), part("Files", "S3::Bucket")]
    [note] = active.active_findings(active.watched_parts(due(), parts), {})
    assert note.code == "not-checked"
    assert note.message.startswith("Site (AWS::S3::Bucket) can be used from outside")


@pytest.mark.parametrize(
    "kind",
    [
        "BedrockAgentCore::Runtime",
        "CloudFront::DistributionTenant",
        "DAX::Cluster",
        "EC2::VerifiedAccessEndpoint",
        "ECS::ExpressGatewayService",
        "Lightsail::LoadBalancer",
        "Location::Map",
        "MediaLive::Channel",
        "RedshiftServerless::Workgroup",
    ],
)
def test_a_front_door_that_holds_no_data_does_not_go_unmentioned(kind):
    [note] = active.active_findings(active.watched_parts(due(), [part("It", kind)]), {})
    assert "no meter" in note.message


def test_a_delivery_stream_is_metered_whatever_its_source():
    meters = active.meters_of([part("It", "KinesisFirehose::DeliveryStream")])
    assert {meter.metric for meter in meters} == {
        "IncomingRecords",
        "DataReadFromKinesisStream.Records",
        "DataReadFromSource.Records",
    }


def test_every_index_is_asked_about_in_every_replicas_region():
    table = part(
        "It",
        "DynamoDB::GlobalTable",
        GlobalSecondaryIndexes=[{"IndexName": "by-day"}, {"IndexName": UNKNOWN}],
        Replicas=[{"Region": "eu-west-1"}, {"Region": UNKNOWN}],
    )
    itself = (("TableName", "it"),)
    assert active.meters_of([table]) == [
        Meter("It", unit, region, "AWS/DynamoDB", metric, dimensions)
        for region in ("eu-west-1", REGION)
        for unit, metric, dimensions in (
            ("read unit", READS, itself),
            ("write unit", WRITES, itself),
            ("read unit", READS, (*itself, ("GlobalSecondaryIndexName", "by-day"))),
        )
    ]


@pytest.mark.parametrize(
    ("case", "paths"), [(due(), ["Provider", "Worker"]), (due(attempt=attempt()), ["Worker"])]
)
def test_a_provider_is_watched_until_a_deletion_has_called_it(case, paths):
    parts = [
        part("It", "Custom::Mine", ServiceToken=TOKEN),
        part("Provider", "Lambda::Function"),
        part("Kept", "Lambda::Function", fate=Fate.RETAINED),
        WORKER,
    ]
    assert [watched.path for watched in active.watched_parts(case, parts)] == paths


def test_the_least_use_counts_and_is_named_so_that_consent_covers_no_other():
    totals = dict.fromkeys(active.meters_of([WORKER, JOBS]), 0) | {
        active.meters_of([WORKER])[0]: 0.5
    }
    [used] = active.active_findings([WORKER, JOBS], totals)
    [while_off] = active.use_while_off(totals)
    assert used.concerns == {"active:Worker"}
    assert while_off.concerns == {"active:switched on: use of Worker"}
    assert "Worker (1 invocation or more)" in used.message
    assert "Worker" in while_off.message


def test_counts_of_one_unit_are_added_and_rounded_down():
    balancer = part("It", V2, BALANCER)
    [used] = active.active_findings([balancer], dict.fromkeys(active.meters_of([balancer]), 60))
    assert "It (100 requests or more)" in used.message


def test_a_resource_whose_name_is_unknown_is_not_passed_as_unused():
    parts = [WORKER, part("Api", "ApiGateway::RestApi", Name=UNKNOWN)]
    [note] = active.active_findings(parts, dict.fromkeys(active.meters_of(parts), 0))
    assert (note.code, "Api (" in note.message) == ("not-checked", True)


@pytest.mark.parametrize(
    ("since", "off", "silent"),
    [(minute(5), ("Worker",), minute(20)), (minute(5), (), None), (None, ("Worker",), None)],
)
def test_silence_is_expected_once_running_work_has_had_time_to_end(since, off, silent):
    assert active.silent_from(due(suspended_at=since, switched_off=off)) == silent


def unchecked(parts=(), assumed=(), neighbours=()):
    root = TreeMember(stack=stack("B"), path="", template="", resources=())
    found = list(not_checked(Forecast(Tree(members=(root,)), tuple(parts), assumed), neighbours))
    assert all(f.code == "not-checked" and f.subjects[0] in f.message for f in found)
    return [subject for finding in found for subject in finding.subjects]


def test_what_the_stacks_own_template_leaves_unknown_is_noted():
    parts = [
        part("Vague", "S3::BucketPolicy", Bucket=UNKNOWN),
        part("Plain", "S3::BucketPolicy", Bucket="b"),
        part("Lost", "Custom::Mine", ServiceToken=UNKNOWN),
        part("Away", "Custom::Mine", ServiceToken=TOKEN.replace(ACCOUNT, "222222222222")),
        part("Home", "Custom::Mine", ServiceToken=TOKEN),
    ]
    assert unchecked(parts, ("Orders",)) == ["Orders", "Vague", "Away", "Lost"]


def test_a_neighbours_unknown_reference_is_noted_if_it_could_point_here():
    unresolved = (Unresolved("Use"), Unresolved("Record", "DNS record"))
    entries = [
        IndexEntry(stack_id=stack(n).id, fingerprint="", unresolved=unresolved) for n in "AB"
    ]
    record = part("It", "Route53::RecordSet", Name="a.com", Type="A")
    assert unchecked(neighbours=entries) == [f"Use of {key('A')}"]
    assert unchecked([record], (), entries) == [f"Record of {key('A')}", f"Use of {key('A')}"]
