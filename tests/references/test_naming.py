"""Exactly which things a resource is, declares and uses. A stack is in use where these meet."""

import json

import pytest

from chalicelib.model.forecast import Fate, Part
from chalicelib.references.entry import entry_of, is_empty_shell
from chalicelib.references.holdings import holding_by_name, holdings_of, identifying_properties
from chalicelib.references.names import things_of
from chalicelib.references.uses import uses_of
from chalicelib.resources.templates.parse import parse_template
from chalicelib.resources.templates.resolve import UNKNOWN, Neighbours
from tests.support.resources import resource, template
from tests.support.values import ACCOUNT, REGION, stack

OTHER, WEST = "222222222222", "eu-west-1"
HEX = "0123456789abcdef0"
SECRET = f"arn:aws:secretsmanager:{REGION}:{ACCOUNT}:secret:db"
QUEUE_URL = f"https://sqs.{REGION}.amazonaws.com/{ACCOUNT}/jobs"
REPLICA = {"TableName": "orders", "Region": WEST}
READ_IN_OTHER_ACCOUNT = {
    "action": "GetParameterCommand",
    "parameters": {"Name": "p"},
    "assumedRoleArn": f"arn:aws:iam::{OTHER}:role/reader",
}
UNRESOLVED = {"Fn::ImportValue": "unknown"}


def here(name):
    return ACCOUNT, REGION, name


def call(action, **parameters):
    return json.dumps({"action": action, "parameters": parameters})


@pytest.mark.parametrize(
    ("kind", "physical_id", "properties", "things"),
    [
        ("AWS::EC2::SecurityGroup", f"sg-{HEX}", {}, {here(f"ec2:sg-{HEX}"), here(f"id sg-{HEX}")}),
        ("AWS::EC2::VPC", f"vpc-{HEX}", {}, {("", "", f"ec2:vpc-{HEX}"), here(f"id vpc-{HEX}")}),
        (
            "AWS::EFS::AccessPoint",
            f"fsap-{HEX}",
            {},
            {here(f"{n}fsap-{HEX}") for n in ("ec2:", "id ", "elasticfilesystem:access-point/")},
        ),
        ("AWS::SQS::Queue", QUEUE_URL, {}, {here("sqs:jobs"), here(f"id {QUEUE_URL}")}),
        ("AWS::EC2::Route", f"rtb-{HEX}|0.0.0.0/0", {}, set()),
        ("AWS::WAFv2::WebACL", "acl|1a|REGIONAL", {}, {here("wafv2:regional/webacl/acl/1a")}),
        (
            "AWS::SQS::Queue",
            "jobs-abcdef",
            {"QueueName": "jobs-abcdef"},
            {here("sqs:jobs-abcdef"), here("name jobs-abcdef")},
        ),
        (
            "AWS::SecretsManager::Secret",
            f"{SECRET}-AbCdEf",
            {"ReplicaRegions": [{"Region": WEST}]},
            {
                (ACCOUNT, r, f"secretsmanager:secret:{n}")
                for r in (REGION, WEST)
                for n in ("db", "db-AbCdEf")
            }
            | {here(f"id {SECRET}-AbCdEf")},
        ),
        ("Custom::DynamoDBReplica", "x", REPLICA, {(ACCOUNT, WEST, "dynamodb:table/orders")}),
        ("Custom::DynamoDBReplica", "x", REPLICA | {"SkipReplicaDeletion": "true"}, set()),
        ("Custom::DynamoDBReplica", "x", {"Region": WEST}, set()),
        ("Custom::AWS", SECRET, {}, set()),
        ("Custom::AWS", SECRET, {"Delete": "{}"}, {here("secretsmanager:secret:db")}),
        ("Custom::Mine", SECRET, {}, {here("secretsmanager:secret:db")}),
        (
            "Custom::AWS",
            "x",
            {"Delete": call("deleteParameters", Names=["a", UNKNOWN], Other="b")},
            {here("ssm:parameter/a")},
        ),
    ],
)
def test_the_names_of_a_resource(kind, physical_id, properties, things):
    fields = {"type": kind, "physical_id": physical_id, "properties": properties}
    assert things_of(Part(stack=stack("B"), path="It", fate=Fate.DESTROYED, **fields)) == things


@pytest.mark.parametrize(
    ("kind", "properties", "holdings"),
    [
        (
            "AWS::Route53::RecordSet",
            {"Name": "\\052.Example.com.", "Type": "A", "HostedZoneId": "/hostedzone/Z1"},
            [("DNS record", (ACCOUNT, "", "dns record *.example.com a -"), "Z1")],
        ),
        (
            "AWS::SQS::QueuePolicy",
            {"Queues": [f"https://sqs.amazonaws.com/{ACCOUNT}/jobs", UNKNOWN]},
            [
                ("queue policy", here(f"queue policy {ACCOUNT}/jobs"), ""),
                ("queue policy", None, ""),
            ],
        ),
        (
            "AWS::IAM::RolePolicy",
            {"RoleName": "r", "PolicyName": "p"},
            [("inline role policy", (ACCOUNT, "", "inline role policy r p"), "")],
        ),
        (
            "AWS::Route53::RecordSet",
            {"Name": "example.MX", "Type": "A", "SetIdentifier": "s"},
            [("DNS record", (ACCOUNT, "", "dns record example.mx a s"), "")],
        ),
        ("AWS::SQS::Queue", {"QueueName": "jobs"}, [("resource", here("resource sqs:jobs"), "")]),
        (
            "AWS::Route53::RecordSetGroup",
            {
                "HostedZoneId": "Z1",
                "RecordSets": [{"Name": "a", "Type": "A", "SetIdentifier": "s"}],
            },
            [("DNS record", (ACCOUNT, "", "dns record a a s"), "Z1")],
        ),
        (
            "Custom::CrossAccountZoneDelegation",
            {
                "AssumeRoleArn": f"arn:aws:iam::{OTHER}:role/r",
                "DelegatedZoneName": "a",
                "ParentZoneId": "Z1",
            },
            [("DNS record", (OTHER, "", "dns record a ns -"), "Z1")],
        ),
        ("Custom::CrossAccountZoneDelegation", {}, [("DNS record", None, "")]),
        (
            "Custom::CloudwatchLogResourcePolicy",
            {"Delete": call("deleteResourcePolicy", policyName="p")},
            [("log policy", here("log policy p"), "")],
        ),
    ],
)
def test_what_a_resource_declares(kind, properties, holdings):
    assert identifying_properties(kind) >= properties.keys()
    assert list(holdings_of(kind, properties, stack("B"))) == holdings


def test_only_a_type_whose_name_can_be_fixed_is_claimed_by_name():
    assert list(holding_by_name("AWS::KMS::Key", "k", stack("B"))) == []


def reading(**arguments):
    return {"V": {"Fn::GetStackOutput": {"StackName": "Old", "OutputName": "O"} | arguments}}


@pytest.mark.parametrize(
    ("properties", "things"),
    [
        ({"V": f"https://sqs.{WEST}.amazonaws.com/{OTHER}/jobs"}, {(OTHER, WEST, "sqs:jobs")}),
        ({"V": "s3://files/key"}, {("", "", "s3:files")}),
        ({"V": f"arn:aws:sqs:{REGION}:{ACCOUNT}:jobs-*-x"}, set()),
        ({"V": "arn:aws:apigateway:us-east-1::/account"}, set()),
        ({"PoolId": "abcdef", "OtherId": "abcde", "Word": "abcdefgh"}, {here("id abcdef")}),
        ({"V": "https://Api.example.com/v1"}, {(ACCOUNT, "", "host api.example.com")}),
        ({"V": "Access-Control-Allow-Origin: https://api.example.com"}, set()),
        ({"HostedZoneName": "example.com."}, {(ACCOUNT, "", "zone example.com")}),
        (
            {"V": "{{resolve:secretsmanager:db:SecretString:user}}"},
            {here("secretsmanager:secret:db")},
        ),
        (
            {"V": f"{{{{resolve:secretsmanager:{SECRET.replace(REGION, WEST)}}}}}"},
            {(ACCOUNT, WEST, "secretsmanager:secret:db")},
        ),
        ({"V": {"Fn::Join": ["", ["{{resolve:secretsmanager:", UNRESOLVED, "}}"]]}}, set()),
        ({"V": {"Fn::Join": ["", ["{{resolve:ssm:", UNRESOLVED, "}}"]]}}, {None}),
        (
            {"EnvironmentVariables": [{"Type": "SECRETS_MANAGER", "Value": "db:user:stage"}]},
            {here("secretsmanager:secret:db")},
        ),
        (
            {"V": {"Fn::Join": ["", ["{{resolve:ssm:url:", UNRESOLVED, "}}"]]}},
            {here("ssm:parameter/url")},
        ),
        (reading(), {here("outputs of Old")}),
        (reading(Region=UNRESOLVED), {(ACCOUNT, "", "outputs of Old")}),
    ],
)
def test_what_a_value_uses(properties, things):
    assert used_by(template(It=resource("Some::Thing", **properties))) == things


@pytest.mark.parametrize(
    ("definition", "things"),
    [
        (resource("Route53::HostedZone", Name="a.com."), {("", "", "delegation a.com")}),
        (resource("Route53::HostedZone", Name="a.com.", VPCs=[]), set()),
        (resource("Some::Thing", Name="a.com."), set()),
        (resource("Custom::CrossRegionStringParameterReader", Region=WEST), {None}),
        (
            resource("Custom::CrossRegionStringParameterReader", Region=WEST, ParameterName="p"),
            {(ACCOUNT, WEST, "ssm:parameter/p"), here("ssm:parameter/p")},
        ),
        (
            resource("Custom::CrossRegionExportReader", ReaderProps={"imports": ["/a"]}),
            {here("ssm:parameter/a")},
        ),
        (resource("Custom::CrossRegionExportReader"), {None}),
        *(
            (
                resource("Custom::AWS", **{event: call(f"{verb}Parameter", Name="p")}),
                {here("ssm:parameter/p")},
            )
            for event, verb in (("Create", "get"), ("Update", "put"), ("Delete", "create"))
        ),
        (
            resource("Custom::AWS", Create=call("invoke", FunctionName="f")),
            {here("lambda:function:f")},
        ),
        (
            resource("Custom::AWS", Create=json.dumps(READ_IN_OTHER_ACCOUNT)),
            {(OTHER, REGION, "ssm:parameter/p"), (OTHER, "", "iam:role/reader")},
        ),
        (resource("SQS::Queue", QueueName="jobs"), set()),
        (resource("SSM::Parameter", Name="Shop-Url-ABCDEFGHIJKL"), set()),
        (resource("RDS::DBCluster", DBClusterIdentifier="orders"), set()),
        (resource("Custom::Queue", QueueName="jobs"), {here("sqs:jobs")}),
        (
            resource("Some::Thing")
            | {"Metadata": {"AWS::CloudFormation::Init": {"a": "s3://files"}}},
            {("", "", "s3:files")},
        ),
    ],
)
def test_what_a_resource_uses(definition, things):
    assert used_by(template(It=definition)) == things


def test_an_output_uses_what_it_names_unless_its_condition_is_false():
    outputs = {"A": {"Value": "s3://files"}, "B": {"Value": "s3://other", "Condition": "Never"}}
    conditions = {"Never": {"Fn::Equals": ["a", "b"]}}
    assert used_by(template() | {"Outputs": outputs, "Conditions": conditions}) == {
        ("", "", "s3:files")
    }


def test_an_output_that_names_a_host_uses_it():
    outputs = {"Outputs": {"Url": {"Value": "https://a.com"}}}
    assert used_by(template() | outputs) == {(ACCOUNT, "", "host a.com")}


def test_a_parameters_default_is_not_used_when_another_value_was_given():
    parameters = {
        "Parameters": {"P": {"Type": "AWS::SSM::Parameter::Value<String>", "Default": "a"}}
    }
    assert used_by(template() | parameters, parameters={"P": "b"}) == {here("ssm:parameter/b")}


@pytest.mark.parametrize(("condition", "count"), [("a", 1), ("b", 0)])
def test_a_claim_is_resolved_through_an_import_and_made_only_if_its_resource_exists(
    condition, count
):
    policy = resource("S3::BucketPolicy", Bucket={"Fn::ImportValue": "name"}) | {"Condition": "C"}
    written = template(It=policy) | {"Conditions": {"C": {"Fn::Equals": ["a", condition]}}}
    neighbours = Neighbours([stack("Owner", exports={"name": "files"})])
    entry = entry_of(parse_template(json.dumps(written)), stack("Live"), (), neighbours)
    assert (len(entry.references), entry.unresolved) == (count, ())


def test_a_stack_that_was_never_created_needs_nothing():
    statuses = ["REVIEW_IN_PROGRESS", "ROLLBACK_COMPLETE", "UPDATE_ROLLBACK_COMPLETE"]
    assert [is_empty_shell(stack("Live", status=s)) for s in statuses] == [True, True, False]


def used_by(written, **described):
    return {
        thing
        for _, thing in uses_of(parse_template(json.dumps(written)), stack("Live", **described))
    }
