"""More instances of each way to need an orphan, and the look-alikes that must not count."""

import json

import pytest

from tests.support.inspection import EAST, HOME, Site
from tests.support.resources import resource, template

GROUP, PEER = "sg-0d00000000000000b", "sg-0a00000000000000a"
TABLE_ARN = f"arn:aws:dynamodb:{EAST}:{HOME}:table/"
OUTSIDER = {"Effect": "Allow", "Principal": {"AWS": "222222222222"}}


@pytest.fixture
def harm(world, gateway):
    """The subjects of the findings that are about others, by code."""

    def judge(old, stays=None, ids=None, its_ids=None):
        site = Site(world, gateway)
        orphan = site.add("Old", template(**old), physical_ids=dict(ids or {}))
        site.add("Stays", template(**stays or {}), physical_ids=dict(its_ids or {}))
        found = site.findings(orphan)
        assert not found.keys() & {"unreadable", "not-checked"}
        return {code: found[code] for code in found.keys() & {"in-use", "shared-resource"}}

    return judge


def variables(**values):
    return resource("Lambda::Function", Environment={"Variables": values})


def ref(name):
    return {"Ref": name}


def arn(name):
    return {"Fn::GetAtt": [name, "Arn"]}


def swapped(value, old, new):
    assert old in json.dumps(value)
    return json.loads(json.dumps(value).replace(old, new))


# The orphan's resource, its physical id, its user, and the text that ties the two.
NAMED = [
    (
        resource("RDS::DBParameterGroup", DBParameterGroupName="tuned"),
        "tuned",
        resource("RDS::DBInstance", DBParameterGroupName="tuned"),
        "tuned",
    ),
    (
        resource("ElastiCache::ParameterGroup"),
        "old-p-x",
        resource("ElastiCache::ReplicationGroup", CacheParameterGroupName="old-p-x"),
        "old-p-x",
    ),
    (
        resource("EC2::LaunchTemplate", LaunchTemplateName="web"),
        "lt-0123456789abcdef0",
        resource("AutoScaling::AutoScalingGroup", LaunchTemplate={"LaunchTemplateName": "web"}),
        "web",
    ),
    (
        resource("EC2::KeyPair", KeyName="ops"),
        "ops",
        resource("EC2::Instance", KeyName="ops"),
        "ops",
    ),
    (
        resource("Glue::Database", DatabaseInput={"Name": "sales"}),
        "sales",
        resource("Glue::Crawler", DatabaseName="sales"),
        "sales",
    ),
    (
        resource("Athena::WorkGroup", Name="main"),
        "main",
        resource("Athena::NamedQuery", WorkGroup="main"),
        "main",
    ),
    (
        resource("Scheduler::ScheduleGroup", Name="nightly"),
        "nightly",
        resource("Scheduler::Schedule", GroupName="nightly"),
        "nightly",
    ),
    (
        resource("SES::ConfigurationSet", Name="mail"),
        "mail",
        resource("Cognito::UserPool", EmailConfiguration={"ConfigurationSet": "mail"}),
        "mail",
    ),
    (
        resource("ApiGateway::DomainName", DomainName="api.shop.com"),
        "api.shop.com",
        resource("ApiGatewayV2::ApiMapping", DomainName="api.shop.com"),
        "api.shop",
    ),
    (
        resource("ApiGatewayV2::Stage", ApiId="k3x9q7w2ab", StageName="prod"),
        "prod",
        resource("ApiGatewayV2::ApiMapping", ApiId="k3x9q7w2ab", Stage="prod"),
        "k3x9q",
    ),
    (
        resource("ApiGateway::Stage", RestApiId="k3x9q7w2ab", StageName="prod"),
        "prod",
        variables(URL=f"https://k3x9q7w2ab.execute-api.{EAST}.amazonaws.com/prod/items"),
        "prod",
    ),
    (
        resource("AppConfig::Application", Name="flags"),
        "abc1234",
        variables(V=f"arn:aws:appconfig:{EAST}:{HOME}:application/abc1234/environment/def5678"),
        "abc1234",
    ),
    (
        resource("EC2::EIP"),
        "203.0.113.7",
        resource("Route53::RecordSet", Name="a.com", Type="A", ResourceRecords=["203.0.113.7"]),
        "113",
    ),
    (
        resource("ElastiCache::ReplicationGroup", ReplicationGroupId="sessions"),
        "sessions",
        variables(CACHE="master.sessions.ab12cd.use1.cache.amazonaws.com:6379"),
        "sessions",
    ),
    (
        resource("OpenSearchService::Domain", DomainName="catalog"),
        "catalog",
        variables(ES=f"https://search-catalog-{'a1' * 13}.{EAST}.es.amazonaws.com"),
        "catalog",
    ),
    (
        resource("ServiceDiscovery::Service", Name="prices", NamespaceId="ns-abcdef0123456789"),
        "srv-abcdef0123456789",
        variables(UPSTREAM="prices.shop.local:3000"),
        "prices",
    ),
    (
        resource("AppSync::GraphQLApi", Name="api"),
        f"arn:aws:appsync:{EAST}:{HOME}:apis/{'b2' * 13}",
        resource("AppSync::Resolver", ApiId="b2" * 13),
        "b2",
    ),
    (
        resource("Glue::Job", Name="load-orders"),
        "load-orders",
        resource("StepFunctions::StateMachine", DefinitionString='{"JobName":"load-orders"}'),
        "orders",
    ),
    (
        resource("DynamoDB::Table", TableName="parcels"),
        "parcels",
        resource(
            "ECS::TaskDefinition",
            ContainerDefinitions=[{"Environment": [{"Name": "STORE", "Value": "parcels"}]}],
        ),
        "parcels",
    ),
    (
        resource("DynamoDB::Table", TableName="shop-parcels"),
        "shop-parcels",
        variables(CONFIG='{"stores": ["shop-parcels"]}'),
        "parcels",
    ),
    (
        resource("Custom::AWSCDK-EKS-Cluster", ServiceToken=f"arn:aws:sns:{EAST}:{HOME}:provider"),
        "main",
        resource("Custom::AWSCDK-EKS-HelmChart", ClusterName="main", Release="r"),
        "main",
    ),
]


@pytest.mark.parametrize("is_same", [True, False])
@pytest.mark.parametrize("case", NAMED, ids=lambda case: case[0]["Type"])
def test_a_resource_of_any_type_is_in_use_if_it_is_named(harm, case, is_same):
    it, physical_id, user, tie = case
    user = user if is_same else swapped(user, tie, "114")
    found = harm({"It": it}, {"User": user}, {"It": physical_id})
    assert found.keys() == ({"in-use"} if is_same else set())


@pytest.mark.parametrize(
    ("it", "user"),
    [
        *(
            (resource("DynamoDB::Table", TableName=word), variables(TARGET=word))
            for word in ("prod", "default", "api", "main", "prod-api", "us-east-1")
        ),
        (resource("DynamoDB::Table", TableName="orders"), variables(SERVICE_NAME="orders")),
        (resource("ECS::Cluster", ClusterName="orders"), variables(TARGET="orders")),
        (
            resource("Lambda::Function", FunctionName="orders-api"),
            variables(POWERTOOLS_SERVICE_NAME="orders-api"),
        ),
        (
            resource("Athena::WorkGroup", Name="main"),
            resource("Glue::Crawler", DatabaseName="main"),
        ),
    ],
)
def test_a_word_that_is_the_same_by_chance_ties_nothing(harm, it, user):
    assert harm({"It": it}, {"User": user}) == {}


def test_a_name_means_the_stacks_own_resource_if_it_has_one(harm):
    stays = {"Own": resource("SQS::Queue", QueueName="shop-jobs"), "User": variables(V="shop-jobs")}
    assert harm({"It": resource("DynamoDB::Table", TableName="shop-jobs")}, stays) == {}


@pytest.mark.parametrize("has_its_own", [True, False])
def test_each_copy_of_an_app_may_have_a_private_namespace_of_one_name(harm, has_its_own):
    space = resource("ServiceDiscovery::PrivateDnsNamespace", Name="shop.local")
    service = resource("ServiceDiscovery::Service", Name="prices", NamespaceId=ref("Space"))
    stays = {"User": variables(URL="http://prices.shop.local")}
    stays |= {"Space": space} if has_its_own else {}
    found = harm({"Space": space, "It": service}, stays, {"Space": "ns-1"}, {"Space": "ns-2"})
    assert found.keys() == (set() if has_its_own else {"in-use"})


def kubernetes(kind, name, **metadata):
    manifest = json.dumps([{"kind": kind, "metadata": {"name": name, **metadata}}])
    return handler("KubernetesResource", Manifest=manifest)


def handler(kind, **properties):
    token = f"arn:aws:lambda:{EAST}:{HOME}:function:kubectl"
    return resource(f"Custom::AWSCDK-EKS-{kind}", ServiceToken=token, ClusterName="c", **properties)


RULE = {"IpProtocol": "tcp", "FromPort": 443, "ToPort": 443, "CidrIp": "10.1.0.0/16"}
TOPIC = f"arn:aws:sns:{EAST}:{HOME}:news"
SUBSCRIBER = {"Protocol": "email", "Endpoint": "ops@example.com"}
PROPAGATION = resource(
    "EC2::TransitGatewayRouteTablePropagation",
    TransitGatewayAttachmentId="tgw-attach-0123456789abcdef0",
    TransitGatewayRouteTableId="tgw-rtb-0123456789abcdef0",
)
CLUSTER_POLICY = resource("MSK::ClusterPolicy", ClusterArn=f"arn:aws:kafka:{EAST}:{HOME}:cluster/a")
RELEASE = handler("HelmChart", Release="ingress", Namespace="edge")
# The orphan's resource, the other's, the other's physical id, and the text that ties the two.
DECLARED = [
    (
        resource("EC2::SecurityGroupIngress", GroupId=GROUP, **RULE | {"IpProtocol": "6"}),
        resource("EC2::SecurityGroup", SecurityGroupIngress=[RULE]),
        GROUP,
        "443",
    ),
    (
        resource("SNS::Subscription", TopicArn=TOPIC, **SUBSCRIBER),
        resource("SNS::Topic", Subscription=[SUBSCRIBER]),
        TOPIC,
        "ops",
    ),
    (
        resource("IAM::RolePolicy", RoleName="worker", PolicyName="read"),
        resource("IAM::Role", Policies=[{"PolicyName": "read"}]),
        "worker",
        "read",
    ),
    (PROPAGATION, PROPAGATION, "x", "attach-012"),
    (CLUSTER_POLICY, CLUSTER_POLICY, "x", "cluster/a"),
    (RELEASE, RELEASE, "x", "ingress"),
    (kubernetes("Namespace", "edge"), RELEASE, "x", "edge"),
    (kubernetes("Namespace", "edge"), kubernetes("Service", "a", namespace="edge"), "x", "edge"),
]


@pytest.mark.parametrize("is_same", [True, False])
@pytest.mark.parametrize("case", DECLARED, ids=lambda case: case[1]["Type"])
def test_what_two_stacks_declare_is_shared(harm, case, is_same):
    it, other, physical_id, tie = case
    other = other if is_same else swapped(other, tie, "114")
    found = harm({"It": it}, {"Other": other}, its_ids={"Other": physical_id})
    assert found.keys() == ({"shared-resource"} if is_same else set())


def test_two_releases_in_one_namespace_are_not_shared(harm):
    assert harm({"It": RELEASE}, {"Other": swapped(RELEASE, "ingress", "dns")}) == {}


def test_a_certificate_that_leaves_its_record_shares_nothing(harm):
    it = resource("CertificateManager::Certificate", DomainName="a.com", ValidationMethod="DNS")
    assert harm({"It": it}, {"Other": it}) == {}


def policy(*statements, bucket=None):
    document = {"Statement": list(statements)}
    return resource("S3::BucketPolicy", Bucket=bucket or ref("Kept"), PolicyDocument=document)


BUCKET = resource("S3::Bucket", "Retain", BucketName="files")
READER = {"User": variables(V="s3://files")}


@pytest.mark.parametrize(
    "old",
    [
        {
            "Kept": resource("EFS::FileSystem", "Retain"),
            "It": resource("EFS::MountTarget", FileSystemId=ref("Kept")),
        },
        {
            "Kept": resource("Cognito::UserPool", "Retain", LambdaConfig={"PreSignUp": arn("It")}),
            "It": resource("Lambda::Function"),
        },
        {
            "Kept": resource("Lambda::Function", "Retain", Role=arn("Role")),
            "Role": resource("IAM::Role", "Retain"),
            "It": resource(
                "IAM::Policy",
                PolicyName="p",
                Roles=[ref("Role")],
                PolicyDocument={"Statement": [{"Effect": "Allow", "Resource": "*"}]},
            ),
        },
        {
            "Kept": resource("RDS::DBCluster", "Retain", DBClusterParameterGroupName=ref("It")),
            "It": resource("RDS::DBClusterParameterGroup"),
        },
        {
            "Kept": resource("CloudTrail::Trail", "Retain", S3BucketName="files"),
            "Bucket": BUCKET,
            "It": policy(OUTSIDER, bucket="files"),
        },
        {"It": resource("EFS::MountTarget", FileSystemId="fs-0123456789abcdef0")},
    ],
)
@pytest.mark.parametrize("is_retained", [False, True])
def test_what_runs_on_needs_its_parts(harm, old, is_retained):
    it = old["It"] | {"DeletionPolicy": "Retain" if is_retained else "Delete"}
    subjects = harm(old | {"It": it}).get("shared-resource", ())
    assert {subject.split()[0] for subject in subjects} == (set() if is_retained else {"It"})


@pytest.mark.parametrize(
    ("old", "stays", "is_held"),
    [
        ({"Kept": BUCKET, "It": policy(OUTSIDER)}, READER, True),
        ({"Kept": BUCKET, "It": policy(OUTSIDER)}, {}, False),
        ({"Kept": BUCKET, "It": policy(OUTSIDER | {"Effect": "Deny"})}, READER, False),
        (
            {
                "Kept": BUCKET,
                "Role": resource("IAM::Role"),
                "It": policy(OUTSIDER | {"Principal": {"AWS": arn("Role")}}),
            },
            READER,
            False,
        ),
        ({"It": policy(OUTSIDER, bucket="files")}, READER, True),
        ({"It": policy(OUTSIDER, bucket="others")}, READER, False),
        (
            {
                "Kept": resource("Logs::LogGroup", "Retain", LogGroupName="audit"),
                "It": resource("Logs::MetricFilter", LogGroupName="audit", FilterName="f"),
            },
            {"User": variables(LOG_GROUP="audit")},
            False,
        ),
    ],
)
def test_what_waits_to_be_used_needs_its_parts_only_if_it_is(harm, old, stays, is_held):
    assert harm(old, stays).keys() == ({"in-use"} if is_held else set())


def only(value):
    condition = {"ConditionKey": "aws:ResourceTag/backup", "ConditionValue": value}
    return {"Resources": ["*"], "Conditions": {"StringEquals": [condition]}}


@pytest.mark.parametrize(
    ("selection", "covers"),
    [
        ({"Resources": [f"{TABLE_ARN}orders"]}, True),
        ({"Resources": [f"{TABLE_ARN}letters"]}, False),
        ({"Resources": ["*"]}, True),
        ({"Resources": ["arn:aws:*:*:*:*"]}, True),
        ({"Resources": ["arn:aws:dynamodb:*:*:table/*"]}, True),
        ({"Resources": ["arn:aws:ec2:*:*:volume/*"]}, False),
        (only("daily"), True),
        (only("weekly"), False),
    ],
)
def test_a_backup_selection_is_in_use_if_it_covers_data_that_stays(harm, selection, covers):
    table = resource("DynamoDB::Table", Tags=[{"Key": "backup", "Value": "daily"}])
    it = resource("Backup::BackupSelection", BackupSelection=selection)
    assert bool(harm({"It": it}, {"Table": table}, its_ids={"Table": "orders"})) is covers


@pytest.mark.parametrize(
    ("named", "stages", "is_held"),
    [({}, [], False), ({"BucketName": "files"}, [], True), ({}, [{"S3Bucket": ref("Kept")}], True)],
)
def test_a_pipelines_key_matters_if_its_bucket_holds_more(world, gateway, named, stages, is_held):
    store = {"Location": ref("Kept"), "EncryptionKey": {"Id": arn("Key")}}
    old = {
        "Key": resource("KMS::Key"),
        "Kept": resource("S3::Bucket", "Retain", KMSMasterKeyID=arn("Key"), **named),
        "Pipeline": resource("CodePipeline::Pipeline", ArtifactStore=store, Stages=stages),
    }
    site = Site(world, gateway)
    codes = site.findings(site.add("Old", template(**old))).keys() - {"leftovers"}
    assert codes == ({"data-loss", "shared-resource"} if is_held else set())
