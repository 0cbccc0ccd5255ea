"""Stacks whose templates look harmless, and of which only their services can tell the truth."""

import json

import pytest

from tests.support.compute import Compute
from tests.support.resources import FIXTURES, ordinary, resource, template

pytestmark = pytest.mark.usefixtures("each_way")
CNAME = {"Name": "_3f.pr7.example.com.", "Type": "CNAME"}
APEX = [{"Name": "pr7.example.com.", "Type": kind} for kind in ("NS", "SOA")]
GUARD_DUTY = {
    "NetworkInterfaceId": "eni-1",
    "SubnetId": "subnet-1",
    "Description": "VPC Endpoint Interface vpce-0a1",
    "RequesterManaged": True,
}


def fault(name):
    [path] = FIXTURES.glob(f"faults/*/{name}*/Old.template.json")
    return json.loads(path.read_text())


def held(org, code, words):
    org.sweep(3)
    assert org.deleted == []
    assert words in org.findings("Old")[code]


def goes(org):
    org.sweep(3)
    assert org.cases()["Old"] == "deleted"


@pytest.mark.parametrize(
    ("name", "ids", "replies", "words"),
    [
        (
            "r48",
            {},
            {"route53:ListResourceRecordSets": {"ResourceRecordSets": [*APEX, CNAME]}},
            "has the record _3f.pr7.example.com CNAME.",
        ),
        (
            "r49",
            {},
            {
                "backup:ListRecoveryPointsByBackupVault": {
                    "RecoveryPoints": [{"RecoveryPointArn": "p"}]
                }
            },
            "the recovery point p",
        ),
        ("r50", {}, {"events:ListRules": {"Rules": [{"Name": "test"}]}}, "the rule test"),
        (
            "r51",
            {"Api": "a1"},
            {
                "apigateway:GetDomainNames": {"items": [{"domainName": "a.com"}]},
                "apigateway:GetBasePathMappings": {
                    "items": [{"basePath": "v1", "restApiId": "a1"}]
                },
            },
            "the mapping a.com/v1",
        ),
        (
            "r52",
            {"Subnet": "subnet-1"},
            {"ec2:DescribeNetworkInterfaces": {"NetworkInterfaces": [GUARD_DUTY]}},
            "the network interface eni-1",
        ),
        (
            "protected-object-lock",
            {},
            {"s3:ListBucketVersions": {"Versions": [{"Key": "a"}]}},
            "Object Lock",
        ),
    ],
)
def test_a_deletion_that_would_stop_halfway_does_not_begin(org, name, ids, replies, words):
    org.policy({"accept": ["data-loss"]})
    org.create("Old", template=fault(name), physical_ids=dict(ids))
    for action, reply in replies.items():
        org.services.answer(action, reply)
    org.orphan("Old")
    held(org, "cannot-delete", words)
    org.services.replies.clear()
    with org.gateway.failing(next(iter(replies)), "AccessDenied"):
        held(org, "unreadable", "AccessDenied")
    goes(org)


def test_what_a_leaving_consumer_made_troubles_nobody_and_the_rest_shows_after_it(org):
    org.create("Old", template=fault("r50"))
    org.create("User", template=template(Rule=resource("Events::Rule", EventBusName="pr7")))
    by_hand = [{"Name": "by-hand"}]

    def rules(_):
        return {"Rules": by_hand + [{"Name": "its"}] * (org["User"].status != "DELETE_COMPLETE")}

    org.gateway.on("events:ListRules", rules)
    org.orphan("Old User")
    org.sweep()
    assert org.codes("Old") == set()
    org.sweep(3)
    assert org.deleted == ["User"]
    assert "has the rule by-hand." in org.findings("Old")["cannot-delete"]
    by_hand.clear()
    goes(org)


@pytest.mark.parametrize(
    ("name", "path"),
    [("lost-waiting-executions", "Machine"), ("lost-outside-subscribers", "Topic")],
)
def test_running_executions_and_outsiders_subscriptions_are_data(org, name, path):
    org.services.filled.add(org.create("Old", template=fault(name)).physical_id(path))
    org.orphan("Old")
    held(org, "data-loss", path)
    org.services.filled.clear()
    goes(org)


def test_a_topic_goes_with_its_own_subscriptions(org):
    inline = [{"Protocol": "email", "Endpoint": "a@b.c"}]
    own = template(
        Topic=resource("SNS::Topic", Subscription=inline),
        Feed=resource("SNS::Subscription", TopicArn={"Ref": "Topic"}),
    )
    org.create("Old", template=own, physical_ids={"Feed": "arn:feed"})
    found = [("arn:mail", "a@b.c"), ("arn:feed", "queue"), ("PendingConfirmation", "x@y.z")]
    listed = [{"SubscriptionArn": arn, "Endpoint": endpoint} for arn, endpoint in found]
    org.services.answer("sns:ListSubscriptionsByTopic", {"Subscriptions": listed})
    org.orphan("Old")
    goes(org)


@pytest.mark.parametrize("requests", [5000, 0])
def test_a_distribution_that_still_serves_is_active_whatever_its_stacks_region(org, requests):
    compute, old = Compute(org.world), "Old@eu-west-1"
    org.policy({"quarantine": "1d"})
    org.create(old, template=fault("r56"), physical_ids={"SiteE53D7754": "E1"})
    org.orphan(old)
    org.sweep()
    compute.use("Requests", "E1", "Global", times=requests)
    org.wait(days=2)
    org.sweep(2)
    assert {call.region for call in org.gateway.made("cloudwatch:*")} == {"us-east-1"}
    assert (org.codes(old), org.deleted) == (({"active"}, []) if requests else (set(), ["Old"]))


QUIET = {
    "no other API": ("apigateway:GetRestApis", {"items": []}),
    "only its own API": ("apigateway:GetRestApis", {"items": [{"id": "own"}]}),
    "another role": ("apigateway:GetAccount", {"cloudwatchRoleArn": "arn:aws:iam::1:role/new"}),
    "no logging": (
        "apigateway:GetStages",
        {"item": [{"methodSettings": {"*/*": {"loggingLevel": "OFF"}}}]},
    ),
}


@pytest.mark.parametrize("change", QUIET)
@pytest.mark.parametrize("written", [fault("false-api-role"), ordinary("RestApiWithAccountRole")])
def test_api_gateways_role_blocks_only_while_another_api_logs_with_it(org, written, change):
    old = org.create("Old", template=written)
    [api] = (name for name, kind in old.resources.items() if kind.endswith("::RestApi"))
    [role] = (name for name in old.resources if name == "Role" or "CloudWatchRole" in name)
    old.physical_ids[api] = "own"
    org.services.answer(
        "apigateway:GetStages",
        {"item": [{"accessLogSettings": {"destinationArn": "arn:aws:logs:"}}]},
    )
    org.services.log_with(f"arn:aws:iam::{old.account}:role/{old.physical_id(role)}")
    org.orphan("Old")
    held(org, "shared-resource", "API Gateway")
    org.services.answer(QUIET[change][0], QUIET[change][1])
    goes(org)
