"""Which resources hold data or are protected, by their properties and their neighbours."""

import json

import pytest

from chalicelib.judge.findings.protected_resources import protected_resources
from chalicelib.model.forecast import Probed
from chalicelib.resources.schemas import derived, schema_of
from chalicelib.resources.types import catalog
from tests.resources.test_forecast import UNPROBED, forecast
from tests.support.inspection import Site
from tests.support.resources import resource, template

IT = {"Ref": "It"}
UNKNOWN = {"Fn::ImportValue": "none"}
BUCKET, ADDRESS = resource("S3::Bucket"), resource("EC2::EIP")
FAR_QUEUE = "arn:aws:sqs:us-east-1:222222222222:inbox"
CALL = {"service": "SSM", "action": "putParameter"}
BOOKMARK = {"--job-bookmark-option": "job-bookmark-enable"}


def nat(allocation, policy=None):
    return resource("EC2::NatGateway", policy, AllocationId=allocation)


def client(pool):
    return resource("Cognito::UserPoolClient", UserPoolId=pool)


def group(*disks, kind="AutoScaling::AutoScalingGroup", **server):
    data = {"BlockDeviceMappings": list(disks), **server}
    return {
        "It": resource(kind, LaunchTemplate={"LaunchTemplateId": {"Ref": "Server"}}),
        "Server": resource("EC2::LaunchTemplate", LaunchTemplateData=data),
    }


def older_group(*disks):
    return {
        "It": resource("AutoScaling::AutoScalingGroup", LaunchConfigurationName={"Ref": "Server"}),
        "Server": resource("AutoScaling::LaunchConfiguration", BlockDeviceMappings=list(disks)),
    }


def disk(name, **ebs):
    return {"DeviceName": name, "Ebs": {"VolumeSize": 100, **ebs}}


def endpoint(direction, **address):
    addresses = [{"SubnetId": "a", **address}]
    return resource("Route53Resolver::ResolverEndpoint", Direction=direction, IpAddresses=addresses)


def inbox(notifications, **more):
    handler = resource(
        "Custom::S3BucketNotifications", BucketName=IT, NotificationConfiguration=notifications
    )
    return {"It": BUCKET, "Handler": handler, **more}


def to_queues(*arns):
    return {"QueueConfigurations": [{"QueueArn": arn} for arn in arns]}


OWN_QUEUE = {"Fn::GetAtt": ["Jobs", "Arn"]}
JOBS = {"Jobs": resource("SQS::Queue")}
ALLOCATION = {"Fn::GetAtt": ["It", "AllocationId"]}
# Each: the resources among which `It` holds data, and the nearest among which it does not.
PAIRS = {
    "address of a retained gateway": (
        {"It": ADDRESS, "Nat": nat(ALLOCATION, "Retain")},
        {"It": ADDRESS, "Nat": nat(ALLOCATION)},
    ),
    "address beside another's gateway": (
        {"It": ADDRESS, "Own": ADDRESS, "Nat": nat({"Fn::GetAtt": "Own.AllocationId"})},
        {"It": ADDRESS, "Own": ADDRESS, "Nat": nat({"Fn::GetAtt": "It.AllocationId"})},
    ),
    "client of an outside pool": (
        {"It": client("eu-west-1_other"), "Pool": resource("Cognito::UserPool")},
        {"It": client({"Ref": "Pool"}), "Pool": resource("Cognito::UserPool")},
    ),
    "data disk": (group(disk("/dev/sdf")), group(disk("/dev/sdf", DeleteOnTermination=False))),
    "unknown disk": (group(UNKNOWN), group({"DeviceName": "/dev/sdb", "VirtualName": "e0"})),
    "protected server": (group(DisableApiTermination=True), group(DisableApiTermination=False)),
    "launch configuration": (older_group(disk("/dev/xvdb")), older_group(disk("/dev/sda1"))),
    "outside launch template": ({"It": group()["It"]}, group()),
    "node group": (
        group(disk("/dev/sdf"), kind="EKS::Nodegroup"),
        {"It": resource("EKS::Nodegroup")},
    ),
    "task volumes": (
        {"It": resource("ECS::Service", VolumeConfigurations=[{"Name": "data"}])},
        {"It": resource("ECS::Service")},
    ),
    "bookmark from a trigger": (
        {
            "It": resource("Glue::Job"),
            "Start": resource("Glue::Trigger", Actions=[{"JobName": IT, "Arguments": BOOKMARK}]),
        },
        {"It": resource("Glue::Job"), "Other": resource("Glue::Job", DefaultArguments=BOOKMARK)},
    ),
    "unknown bookmark": (
        {"It": resource("Glue::Job", NonOverridableArguments={"--job-bookmark-option": UNKNOWN})},
        {"It": resource("Glue::Job", NonOverridableArguments={"--other": UNKNOWN})},
    ),
    "resolver's addresses": ({"It": endpoint("INBOUND")}, {"It": endpoint("INBOUND", Ip="a")}),
    "resolver's direction": ({"It": endpoint("INBOUND")}, {"It": endpoint("OUTBOUND")}),
    "authorized connector": (
        {"It": resource("AppFlow::ConnectorProfile", ConnectorProfileConfig={"AuthCode": "a"})},
        {"It": resource("AppFlow::ConnectorProfile", ConnectorProfileConfig={"ApiKey": "a"})},
    ),
    "agent's memory": (
        {"It": resource("Bedrock::Agent", MemoryConfiguration={"StorageDays": 30})},
        {"It": resource("Bedrock::Agent")},
    ),
    "organization's trail": (
        {"It": resource("CloudTrail::Trail", IsOrganizationTrail=True)},
        {"It": resource("CloudTrail::Trail")},
    ),
    "public zone": (
        {"It": resource("Route53::HostedZone")},
        {"It": resource("Route53::HostedZone", VPCs=[{"VPCId": "vpc-1"}])},
    ),
    "work group": (
        {"It": resource("Athena::WorkGroup", RecursiveDeleteOption=True)},
        {"It": resource("Athena::WorkGroup")},
    ),
    "named repository": (
        {"It": resource("ECR::Repository", RepositoryName="web")},
        {"It": resource("ECR::Repository")},
    ),
    "bucket that was not asked": ({"It": resource("S3::Bucket", "Retain")}, {"It": BUCKET}),
    "inbox of an outside reader": (
        inbox(to_queues(OWN_QUEUE, FAR_QUEUE), **JOBS),
        inbox(to_queues(OWN_QUEUE, OWN_QUEUE), **JOBS),
    ),
    "inbox by its own property": (
        {"It": resource("S3::Bucket", NotificationConfiguration=to_queues(UNKNOWN))},
        {"It": resource("S3::Bucket", NotificationConfiguration=to_queues(OWN_QUEUE)), **JOBS},
    ),
    "inbox through EventBridge": (
        inbox({"EventBridgeConfiguration": {}}),
        inbox({"EventBridgeConfiguration": {}}, Rule=resource("Events::Rule", EventPattern=[IT])),
    ),
    "renamed AwsCustomResource": (
        {"It": resource("Custom::Put", Create=json.dumps(CALL), Delete=json.dumps(CALL))},
        {"It": resource("Custom::Put", Create=json.dumps(CALL), InstallLatestAwsSdk=False)},
    ),
    "handler that only looks like one": (
        {"It": resource("Custom::Put", Create="CREATE TABLE orders")},
        {"It": resource("Custom::Put", Update=CALL)},
    ),
    "handler with more to go on": (
        {"It": resource("Custom::Put", Create=CALL, Table="orders")},
        {"It": resource("Custom::DeployAssert@AssertEquals", Table="orders")},
    ),
}


def holds_data(resources):
    return next(r.holds_data for r in forecast(**resources).fates(UNPROBED) if r.path == "It")


@pytest.mark.parametrize("name", PAIRS)
def test_a_resource_holds_data_and_its_twin_does_not(name):
    assert [holds_data(resources) for resources in PAIRS[name]] == [True, False]


def test_a_pool_is_found_in_the_parent_of_its_clients_nested_stack(world, gateway):
    site = Site(world, gateway)
    root = site.add("Old", template(Pool=resource("Cognito::UserPool")))
    inside = template(It=client({"Ref": "Id"})) | {"Parameters": {"Id": {"Type": "String"}}}
    site.add("Old-Child", inside, parent=root, parameters={"Id": root.physical_id("Pool")})
    assert site.findings(root)["data-loss"] == {"Pool"}


def test_a_bucket_is_asked_for_its_contents_once(world, gateway):
    site = Site(world, gateway)
    assert site.findings(site.add("Old", template(It=BUCKET))) == {}
    assert len(gateway.made("s3:ListBucketVersions")) == 1


def test_whatever_must_be_empty_is_asked():
    assert all(it.data_if_filled for it in catalog().types.values() if it.must_be_empty)


def protection(kind, properties, policy=None, probed=UNPROBED):
    it = resource(kind.removeprefix("AWS::"), policy, **properties)
    return [finding.message for finding in protected_resources(forecast(It=it), probed)]


def nested(path, value):
    return {path[0]: nested(path[1:], value)} if path else value


@pytest.mark.parametrize("kind", [kind for kind in derived() if schema_of(kind).protections])
def test_every_protection_in_the_schemas_is_read(kind):
    for flag in schema_of(kind).protections:
        for policy in (None, "Retain"):
            assert all(protection(kind, nested(flag.path, on.upper()), policy) for on in flag.on)
        assert not protection(kind, nested(flag.path, False))


@pytest.mark.parametrize(
    "kind", ["CloudTrail::EventDataStore", "DSQL::Cluster", "NeptuneGraph::Graph", "QLDB::Ledger"]
)
def test_protection_that_is_on_by_default_is_in_the_way_only_of_what_would_be_deleted(kind):
    [message] = protection(kind, {})
    assert "unless the template says no" in message
    [flag] = schema_of(f"AWS::{kind}").protections
    assert protection(kind, nested(flag.path, UNKNOWN))
    assert not protection(kind, {}, "Retain")
    assert not protection(kind, {}, probed=Probed(protection={"It": False}))


@pytest.mark.parametrize(
    ("action", "reply"),
    [
        ("iam:GetLoginProfile", {"LoginProfile": {"UserName": "it"}}),
        ("iam:ListSSHPublicKeys", {"SSHPublicKeys": [{"Status": "Active"}]}),
        ("iam:ListServiceSpecificCredentials", {"ServiceSpecificCredentials": [{"Status": "a"}]}),
        ("iam:ListSigningCertificates", {"Certificates": [{"Status": "Active"}]}),
    ],
)
def test_a_user_holds_data_only_once_it_has_credentials(world, gateway, action, reply):
    site = Site(world, gateway)
    orphan = site.add("Old", template(It=resource("IAM::User")))
    assert site.findings(orphan) == {}
    site.services.answer(action, reply)
    assert site.findings(orphan) == {"data-loss": {"It"}}
