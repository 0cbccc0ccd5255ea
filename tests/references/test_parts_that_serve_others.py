"""Parts that hold no data, but that something retained or outside the tree cannot do without."""

import pytest

from tests.support.inspection import Site
from tests.support.resources import ordinary, resource, template

SUBNET = "subnet-0aaaaaaaaaaaaaaa1"


@pytest.fixture
def site(world, gateway):
    return Site(world, gateway)


def held(site, ids=None, /, **resources):
    found = site.findings(site.add("Old", template(**resources), physical_ids=dict(ids or {})))
    found.pop("leftovers", None)
    return found


def ref(name):
    return {"Ref": name}


def arn(name):
    return {"Fn::GetAtt": [name, "Arn"]}


# The part, the property that names its parent, and that parent's type and physical id.
SERVING = [
    ("EKS::Addon", "ClusterName", "EKS::Cluster", "shop"),
    ("EKS::Addon", "ClusterName", "Custom::AWSCDK-EKS-Cluster", "shop"),
    ("EKS::Nodegroup", "ClusterName", "Custom::AWSCDK-EKS-Cluster", "Cluster9EE0221C-0a1b2c"),
    ("EKS::FargateProfile", "ClusterName", "EKS::Cluster", "shop"),
    ("EKS::IdentityProviderConfig", "ClusterName", "EKS::Cluster", "shop"),
    ("RedshiftServerless::Workgroup", "NamespaceName", "RedshiftServerless::Namespace", "sales"),
    ("S3Files::MountTarget", "FileSystemId", "S3Files::FileSystem", "fs-0123456789abcdef0"),
    ("NeptuneGraph::PrivateGraphEndpoint", "GraphIdentifier", "NeptuneGraph::Graph", "g-12ab34"),
    ("EC2::SubnetRouteTableAssociation", "SubnetId", "EC2::Subnet", SUBNET),
    (
        "EC2::ClientVpnTargetNetworkAssociation",
        "ClientVpnEndpointId",
        "EC2::ClientVpnEndpoint",
        "cvpn-endpoint-0123456789abcdef0",
    ),
]


@pytest.mark.parametrize(("kind", "key", "parent", "name"), SERVING)
class TestAPartThatServesAllOfItsParent:
    def test_blocks_if_that_is_outside(self, site, kind, key, parent, name):
        assert held(site, Part=resource(kind, **{key: name})) == {"shared-resource": {"Part"}}

    def test_goes_with_it(self, site, kind, key, parent, name):
        part = resource(kind, **{key: ref("Parent")})
        found = held(site, {"Parent": name}, Part=part, Parent=resource(parent))
        assert "shared-resource" not in found


def test_a_parent_that_the_tree_names_itself_is_not_outside(site):
    space = resource("RedshiftServerless::Namespace", NamespaceName="sales")
    group = resource("RedshiftServerless::Workgroup", NamespaceName="sales")
    assert held(site, Space=space, Group=group) == {"data-loss": {"Space"}}


@pytest.mark.parametrize(("location", "blocks"), [("arn:aws:s3:::lake", True), (arn("Own"), False)])
def test_a_lake_needs_its_registration(site, location, blocks):
    registration = resource("LakeFormation::Resource", ResourceArn=location)
    assert bool(held(site, Part=registration, Own=resource("S3::Bucket"))) is blocks


@pytest.mark.parametrize("retained", [(), ("Link",), ("Link", "Table"), ("Link", "Table", "Route")])
def test_a_retained_subnet_needs_its_routes(site, retained):
    parts = {
        "Link": resource(
            "EC2::SubnetRouteTableAssociation", SubnetId=ref("Subnet"), RouteTableId=ref("Table")
        ),
        "Table": resource("EC2::RouteTable"),
        "Route": resource("EC2::Route", RouteTableId=ref("Table"), NatGatewayId=ref("Nat")),
        "Nat": resource("EC2::NatGateway"),
    }
    for name in retained:
        parts[name]["DeletionPolicy"] = "Retain"
    ids = {"Table": "rtb-0aaaaaaaaaaaaaaa1", "Nat": "nat-0aaaaaaaaaaaaaaa1"}
    found = held(site, ids, Subnet=resource("EC2::Subnet", "Retain"), **parts)
    assert {each.split()[0] for each in found["shared-resource"]} == {list(parts)[len(retained)]}


def test_a_route_in_a_shared_table_goes(site):
    assert held(site, Route=resource("EC2::Route", RouteTableId="rtb-0aaaaaaaaaaaaaaa1")) == {}


@pytest.mark.parametrize(("used", "blocks"), [("jobs", True), ("other", False)])
def test_a_retained_queue_in_use_needs_its_dead_letter_queue(site, used, blocks):
    user = resource("Lambda::Function", Environment={"Variables": {"QUEUE_NAME": used}})
    site.add("Stays", template(User=user))
    redrive = {"deadLetterTargetArn": arn("Dead")}
    queue = resource("SQS::Queue", "Retain", QueueName="jobs", RedrivePolicy=redrive)
    assert ("in-use" in held(site, Jobs=queue, Dead=resource("SQS::Queue"))) is blocks


@pytest.mark.parametrize(
    "kind",
    [
        "ECR::PullThroughCacheRule",
        "IAM::ServiceLinkedRole",
        "IoT::RoleAlias",
        "Oam::Link",
        "OpenSearchServerless::AccessPolicy",
        "OpenSearchServerless::SecurityPolicy",
        "RolesAnywhere::TrustAnchor",
    ],
)
def test_a_person_decides_on_what_serves_users_that_no_template_shows(site, kind):
    assert held(site, Part=resource(kind)) == {"data-loss": {"Part"}}


def test_hosted_configuration_is_data_unless_the_template_holds_it(site):
    profile = resource("AppConfig::ConfigurationProfile", LocationUri="hosted")
    version = resource(
        "AppConfig::HostedConfigurationVersion", "Retain", ConfigurationProfileId=ref("Declared")
    )
    assert held(site, ByHand=profile, Declared=profile, Version=version) == {
        "data-loss": {"ByHand"}
    }


def test_a_retained_report_group_needs_nothing_until_it_is_used(site):
    export = {"S3Destination": {"Bucket": ref("Out")}}
    group = resource("CodeBuild::ReportGroup", "Retain", ExportConfig=export)
    assert held(site, Group=group, Out=resource("S3::Bucket")) == {}


@pytest.mark.parametrize(("declared", "blocks"), [(True, False), (False, True)])
def test_the_trees_own_rule_in_its_default_group_is_no_obstacle(site, declared, blocks):
    ids = {"Vpc": "vpc-0aaaaaaaaaaaaaaa1", "Group": "sg-0aaaaaaaaaaaaaaa1"}
    default = {"GroupId": "sg-0aaaaaaaaaaaaaaa2", "GroupName": "default", "VpcId": ids["Vpc"]}
    default["IpPermissions"] = [{"UserIdGroupPairs": [{"GroupId": ids["Group"]}]}]
    site.services.answer("ec2:DescribeSecurityGroups", {"SecurityGroups": [default]})
    parts = {"Vpc": resource("EC2::VPC"), "Group": resource("EC2::SecurityGroup")}
    if declared:
        parts["Rule"] = resource(
            "EC2::SecurityGroupIngress",
            GroupId={"Fn::GetAtt": ["Vpc", "DefaultSecurityGroup"]},
            SourceSecurityGroupId=ref("Group"),
        )
    assert bool(held(site, ids, **parts)) is blocks


def pipeline(**more):
    store = {"Location": ref("Artifacts"), "EncryptionKey": {"Id": arn("Key")}}
    action = {"Configuration": {"ProjectName": ref("Build")}}
    return {
        "Key": resource("KMS::Key"),
        "Alias": resource("KMS::Alias", AliasName="alias/codepipeline-a", TargetKeyId=arn("Key")),
        "Artifacts": resource("S3::Bucket", "Retain", Encryption={"KMSMasterKeyID": arn("Key")}),
        "Build": resource("CodeBuild::Project", EncryptionKey=arn("Key")),
        "Pipeline": resource("CodePipeline::Pipeline", ArtifactStore=store, Stages=[action]),
    } | more


def granted(store):
    allow = {"Statement": [{"Effect": "Allow", "Resource": arn(store)}]}
    return {
        "Role": resource("IAM::Role"),
        "Grant": resource("IAM::Policy", PolicyName="p", Roles=[ref("Role")], PolicyDocument=allow),
        "User": resource("Lambda::Function", Role=arn("Role")),
    }


LOST_KEY = {"data-loss": {"Key"}}


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({}, {}),
        ({"Named": resource("KMS::Alias", AliasName="alias/a", TargetKeyId=arn("Key"))}, LOST_KEY),
        ({"User": resource("Lambda::Function", Environment={"KEY": ref("Key")})}, LOST_KEY),
        (granted("Key"), LOST_KEY),
        (granted("Artifacts"), LOST_KEY | {"shared-resource": {"Key Artifacts"}}),
    ],
)
def test_a_pipelines_key_goes_unasked_only_if_nothing_else_uses_it(site, more, expected):
    assert held(site, **pipeline(**more)) == expected


def test_the_pipeline_that_cdk_makes_has_no_other_user(site):
    assert held(site, **ordinary("Pipeline")["Resources"]) == {}


def private_zone(vpc):
    return {
        "Vpc": resource("EC2::VPC"),
        "Zone": resource("Route53::HostedZone", Name="shop.corp.", VPCs=[{"VPCId": vpc}]),
        "Record": resource(
            "Route53::RecordSet", Name="db.shop.corp.", Type="CNAME", HostedZoneId=ref("Zone")
        ),
    }


@pytest.mark.parametrize(
    ("vpc", "beside_the_user", "blocks"),
    [
        ("vpc-0aaaaaaaaaaaaaaa1", {}, True),
        ("vpc-0aaaaaaaaaaaaaaa1", private_zone("vpc-0aaaaaaaaaaaaaaa2"), False),
        (ref("Vpc"), {}, False),
    ],
)
def test_a_private_zone_serves_whoever_shares_its_vpc(site, vpc, beside_the_user, blocks):
    user = resource("Lambda::Function", Environment={"Variables": {"DB_HOST": "db.shop.corp"}})
    site.add("Stays", template(User=user, **beside_the_user), physical_ids={"Zone": "Z2"})
    assert ("in-use" in held(site, {"Zone": "Z1"}, **private_zone(vpc))) is blocks
