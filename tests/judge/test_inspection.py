"""What inspecting one orphan finds, check by check."""

import pytest

from chalicelib.judge.record_store import load_record
from tests.support.inspection import AWAY, EAST, HOME, WEST, Site, findings_of
from tests.support.resources import ordinary, resource, synthesized, template

PLACE = f"{EAST}:{HOME}"
TOPIC = template(Topic=resource("SNS::Topic", TopicName="alerts"))
TABLE = template(Orders=resource("DynamoDB::Table", TableName="orders"))
FAR_REPLICA = {"Region": WEST, "DeletionProtectionEnabled": True}
TOKEN = f"arn:aws:lambda:{PLACE}:function:provider"


def using(value, key="Value"):
    return template(Fn=resource("Lambda::Function", Environment={"Variables": {key: value}}))


def reading(name, **more):
    return using({"Fn::GetStackOutput": {"StackName": name, "OutputName": "Out"} | more})


@pytest.fixture
def site(world, gateway):
    return Site(world, gateway)


USES = {
    "table index": (TABLE["Resources"]["Orders"], f"arn:aws:dynamodb:{PLACE}:table/orders/index/*"),
    "objects": (resource("S3::Bucket", BucketName="files"), "arn:aws:s3:::files/in/*"),
    "bucket url": (resource("S3::Bucket", BucketName="files"), "cp s3://files/a ."),
    "bucket host": (resource("S3::Bucket", BucketName="files"), "files.s3.amazonaws.com"),
    "role path": (resource("IAM::Role", RoleName="Ops"), f"arn:aws:iam::{HOME}:role/team/Ops"),
    "queue arn": (resource("SQS::Queue", QueueName="jobs"), f"arn:aws:sqs:{PLACE}:jobs"),
    "queue url": (
        resource("SQS::Queue", QueueName="jobs"),
        f"https://sqs.{EAST}.amazonaws.com/{HOME}/jobs",
    ),
    "integration": (
        resource("Lambda::Function", FunctionName="provider"),
        f"arn:aws:apigateway:{EAST}:lambda:path/2015-03-31/functions/{TOKEN}:live/invocations",
    ),
    "image": (
        resource("ECR::Repository", RepositoryName="shop/web"),
        f"{HOME}.dkr.ecr.{EAST}.amazonaws.com/shop/web:latest",
    ),
    "parameter version": (resource("SSM::Parameter", Name="/a/b"), "{{resolve:ssm:/a/b:3}}"),
    "secret by name": (
        resource("SecretsManager::Secret", Name="db-secret"),
        "{{resolve:secretsmanager:db-secret:SecretString:password}}",
    ),
    "secret grant": (
        resource("SecretsManager::Secret", Name="db"),
        f"arn:aws:secretsmanager:{PLACE}:secret:db-??????",
    ),
    "either branch": (
        TOPIC["Resources"]["Topic"],
        {
            "Fn::If": [
                "Unknown",
                "",
                {"Fn::Sub": "arn:aws:sns:${AWS::Region}:${AWS::AccountId}:alerts"},
            ]
        },
    ),
}


@pytest.mark.parametrize(("thing", "mention"), USES.values(), ids=USES)
def test_a_resource_is_in_use_however_it_is_named_unless_it_is_retained(site, thing, mention):
    orphan = site.add("Old", template(It=thing))
    live = site.add("Live", using(mention))
    assert site.findings(orphan)["in-use"] == {f"{live.id} It"}
    orphan.template = template(It=thing | {"DeletionPolicy": "Retain"})
    orphan.updated = site.world.now()
    assert "in-use" not in site.findings(orphan)


def test_a_bare_name_counts_only_under_a_key_that_says_what_it_is(site):
    orphan = site.add("Old", TABLE)
    site.add("Coincidence", using("orders", "SERVICE"))
    site.add("Longer", using(f"arn:aws:dynamodb:{PLACE}:table/orders-v2"))
    site.add("OtherAccounts", using("orders", "TABLE_NAME"), region=WEST)
    live = site.add("Live", using("orders", "TABLE_NAME"))
    assert site.findings(orphan)["in-use"] == {f"{live.id} Orders"}


def test_a_looked_up_vpc_and_a_bucket_used_from_another_account_are_in_use(site):
    orphan = site.add("Old", template(Vpc=resource("EC2::VPC"), Files=resource("S3::Bucket")))
    near = site.add("Near", using(orphan.physical_id("Vpc")))
    far = site.add("Far", using("old-files", "BUCKET"), account=AWAY, region=WEST)
    assert site.findings(orphan)["in-use"] == {f"{near.id} Vpc", f"{far.id} Files"}


def test_a_stack_is_matched_by_its_alias_and_by_its_id(site):
    orphan = site.add("Old", TOPIC, alias="Former")
    users = [site.add("ByAlias", reading("Former")), site.add("ById", reading(orphan.id))]
    assert site.findings(orphan) == {"in-use": {f"{user.id} Outputs" for user in users}}


def test_what_was_never_created_uses_nothing(site):
    orphan = site.add("Old", TABLE)
    site.add("Failed", TABLE | reading("Old"), status="ROLLBACK_COMPLETE")
    conditional = reading("Old") | {"Conditions": {"Never": {"Fn::Equals": ["a", "b"]}}}
    conditional["Resources"]["Fn"]["Condition"] = "Never"
    site.add("Off", conditional, absent=("Fn",))
    assert site.findings(orphan) == {"data-loss": {"Orders"}}


def test_a_leaving_user_goes_first_and_is_named_by_its_root(site):
    orphan = site.add("Old", TOPIC, exports={"topic": "t"})
    far = site.add("Far", template(), account=AWAY)
    site.add("Far-Child", reading("Old", RoleArn=f"arn:aws:iam::{HOME}:role/r"), AWAY, parent=far)
    site.leaving = [far, site.add("Importer", template(), imports=("topic",))]
    inspection = site.inspect(orphan)
    assert findings_of(inspection) == ()
    assert set(inspection.consumers) == {stack.id for stack in site.leaving}


def test_an_index_hit_is_verified_live(site):
    orphan = site.add("Old", TOPIC)
    gone, changed, same = (site.add(name, reading("Old")) for name in ("Gone", "Changed", "Same"))
    inspector = site.inspector()
    gone.status = "DELETE_COMPLETE"
    changed.template, changed.updated = TABLE, site.world.now()
    assert site.findings(orphan, inspector) == {"in-use": {f"{same.id} Outputs"}}


def test_a_user_in_an_account_that_shuts_us_out_can_be_waived(site):
    orphan = site.add("Old", TOPIC)
    far = site.add("Far", using(f"arn:aws:sns:{PLACE}:alerts"), account=AWAY)
    inspector = site.inspector()
    site.janitor.cloud._readers.clear()  # noqa: SLF001
    site.world.accounts[AWAY].has_role = False
    assert site.findings(orphan, inspector) == {"in-use": {f"{far.id} Topic"}}


def test_an_importer_that_the_scan_missed_is_staying(site):
    orphan = site.add("Old", TOPIC, exports={"topic": "t"})
    inspector = site.inspector()
    site.add("Late", template(), imports=("topic",))
    assert site.findings(orphan, inspector).keys() == {"in-use"}


def test_a_retained_nested_stack_keeps_its_data_and_still_needs_its_parent(site):
    slot = {"Child": resource("CloudFormation::Stack", "Retain")}
    orphan = site.add("Old", template(**TOPIC["Resources"], **slot))
    inside = template(**TABLE["Resources"], **using(f"arn:aws:sns:{PLACE}:alerts")["Resources"])
    child = site.add("Old-Child", inside, parent=orphan, logical_id="Child")
    site.leaving = [orphan]
    assert site.findings(orphan) == {
        "in-use": {f"{child.id} Topic"},
        "leftovers": {"Child", "Child/Fn", "Child/Orders"},
    }


def record(**more):
    return template(It=resource("Route53::RecordSet", Name="a.example.com", **{"Type": "A"} | more))


@pytest.mark.parametrize(
    ("ours", "theirs", "shared"),
    [
        (record(HostedZoneId="Z1"), record(HostedZoneName="example.com."), True),
        (record(HostedZoneId="Z1"), record(HostedZoneId="Z2"), False),
        (record(), record(Type="AAAA"), False),
        (record(SetIdentifier="blue"), record(SetIdentifier="green"), False),
        (TABLE, TABLE, True),
    ],
)
def test_only_the_very_same_thing_is_shared(site, ours, theirs, shared):
    site.add("New", theirs)
    assert ("shared-resource" in site.findings(site.add("Old", ours))) == shared


def test_a_policy_on_an_imported_queue_meets_its_owners_policy(site):
    policy = resource("SQS::QueuePolicy", Queues=[{"Ref": "Jobs"}])
    owner = site.add("Owner", template(Jobs=resource("SQS::Queue"), Policy=policy))
    owner.exports = {"jobs": owner.physical_id("Jobs")}
    imported = resource("SQS::QueuePolicy", Queues=[{"Fn::ImportValue": "jobs"}])
    orphan = site.add("Old", template(Policy=imported))
    assert site.findings(orphan) == {"shared-resource": {f"{owner.id} Policy"}}


@pytest.mark.parametrize(
    ("definition", "codes"),
    [
        (resource("DynamoDB::Table", "RetainExceptOnCreate"), {"leftovers"}),
        (resource("DynamoDB::Table", "Snapshot"), {"data-loss"}),
        (resource("DynamoDB::Table", {"Fn::Select": [0, ["Retain"]]}), {"leftovers"}),
        (resource("DynamoDB::Table", {"Ref": "Unknown"}), {"data-loss", "not-checked"}),
        (resource("RDS::DBInstance"), {"leftovers"}),
        (resource("RDS::DBInstance", "Delete"), {"data-loss"}),
        (resource("RDS::DBInstance", DBClusterIdentifier="c"), set()),
        (resource("Logs::LogGroup"), {"log-loss"}),
        (resource("SNS::Topic", ArchivePolicy={}), {"data-loss"}),
        (resource("Novel::Thing"), {"data-loss"}),
        (resource("Novel::Thing", DeletionProtection=True), {"data-loss", "protected"}),
        (resource("DynamoDB::Table", DeletionProtectionEnabled=True), {"data-loss"}),
        (resource("DynamoDB::GlobalTable", Replicas=[FAR_REPLICA]), {"data-loss", "protected"}),
        (resource("Custom::Mine", ServiceToken=TOKEN), {"data-loss"}),
        (resource("Custom::Mine", "Retain"), {"leftovers"}),
        (resource("Custom::AWS", ServiceToken=TOKEN, Create="{}"), set()),
        (resource("Custom::AWS", ServiceToken=TOKEN, Delete="{}"), {"data-loss"}),
        (resource("Custom::Trigger", ServiceToken=TOKEN.replace(HOME, AWAY)), {"not-checked"}),
        (resource("Custom::LogRetention", ServiceToken=TOKEN, LogGroupName="x"), set()),
        (resource("S3::BucketPolicy", Bucket={"Fn::ImportValue": "none"}), {"not-checked"}),
    ],
)
def test_a_resource_is_judged_by_its_type_policy_and_live_state(site, definition, codes):
    assert site.findings(site.add("Old", template(It=definition))).keys() == codes


def test_log_retention_that_deletes_the_stacks_own_logs_is_only_log_loss(site):
    group = {"Fn::Join": ["", ["/aws/lambda/", {"Ref": "Fn"}]]}
    retention = resource(
        "Custom::LogRetention", ServiceToken=TOKEN, LogGroupName=group, RemovalPolicy="destroy"
    )
    orphan = site.add("Old", template(Fn=resource("Lambda::Function"), Logs=retention))
    assert site.findings(orphan) == {"log-loss": {"Logs"}}


@pytest.mark.parametrize("kind", ["SQS::Queue", "SSM::Parameter"])
def test_a_queue_or_parameter_is_data_only_when_it_holds_something(site, kind):
    orphan = site.add("Old", template(It=resource(kind)))
    assert site.findings(orphan) == {}
    site.services.filled.add(orphan.physical_id("It"))
    assert site.findings(orphan) == {"data-loss": {"It"}}


def test_only_what_is_full_and_emptied_by_nothing_cannot_be_deleted(site):
    orphan = site.add("Old", synthesized("stateful", "Destroys"))
    assert "cannot-delete" not in site.findings(orphan)
    site.services.filled.update(orphan.physical_ids.values())
    assert site.findings(orphan)["cannot-delete"] == {"PlainDestroy726C2DE5", "L1NoPolicy"}


def test_a_missing_provider_or_a_role_of_its_own_would_stop_the_deletion(site):
    inside = template(It=resource("Custom::Trigger", ServiceToken=TOKEN), R=resource("IAM::Role"))
    orphan = site.add("Old", inside, role_arn=f"arn:aws:iam::{HOME}:role/old-r")
    site.services.gone.add("provider")
    assert site.findings(orphan) == {"cannot-delete": {"It", "service role"}}


def test_an_empty_shell_needs_no_role_and_loses_nothing(site):
    shell = site.add("Shell", TABLE, status="REVIEW_IN_PROGRESS", role_arn=None)
    failed = site.add("Failed", TABLE, status="ROLLBACK_COMPLETE", absent=("Orders",))
    assert site.findings(shell) == site.findings(failed) == {}


def test_a_listing_that_lacks_a_resource_is_unreadable(site):
    assert site.findings(site.add("Old", TABLE, absent=("Orders",))).keys() == {"unreadable"}


def test_an_unresolved_reference_nearby_is_noted(site):
    site.add("Vague", reading({"Ref": "Unknown"}))
    assert site.findings(site.add("Old", TOPIC)) == {
        "not-checked": {f"Fn of Vague ({HOME}/{EAST})"}
    }


def test_an_unchanged_tree_is_read_from_its_record_until_the_last_check(site):
    orphan = site.add("Old", ordinary("StaticSite"), parameters={"Env": "prod"})
    site.add("Old-Child", TABLE, parent=orphan)
    first = site.inspect(orphan)
    assert load_record(site.table, orphan.id) == first.tree
    reads, commits = len(site.gateway.made("*:GetTemplate")), site.table.commits
    assert site.inspect(orphan) == first
    assert len(site.gateway.made("*:GetTemplate")) == reads
    assert site.inspect(orphan, fresh=True) == first
    assert (len(site.gateway.made("*:GetTemplate")), site.table.commits) == (reads + 2, commits)


def test_after_a_half_failed_deletion_what_is_left_is_judged_and_the_record_stays_whole(site):
    orphan = site.add("Old", template(Stuck=resource("EC2::SecurityGroup")))
    child = site.add("Old-Child", TABLE, parent=orphan)
    whole = site.inspect(orphan).tree
    orphan.status, orphan.undeletable, child.status = "DELETE_FAILED", ("Stuck",), "DELETE_COMPLETE"
    retry = site.inspect(orphan, fresh=True)
    assert (findings_of(retry), [fate.path for fate in retry.forecast]) == ((), ["Stuck"])
    assert load_record(site.table, orphan.id) == whole


def test_messages_stay_short_for_a_huge_tree_with_many_users(site):
    tables = {f"T{n}": resource("DynamoDB::Table", TableName=f"t{n}") for n in range(500)}
    orphan = site.add("Old", template(**tables))
    for number in range(30):
        site.add(f"User{number}", using([f"t{n}" for n in range(20)], "TABLE"))
    in_use, data_loss = findings_of(site.inspect(orphan))
    assert (len(in_use.subjects), len(data_loss.subjects)) == (600, 500)
    assert max(len(in_use.message), len(data_loss.message)) < 1000


def test_a_handlers_target_is_named_unless_a_parameter_gave_it(site):
    def message(name, bucket, **more):
        handler = resource("Custom::S3AutoDeleteObjects", ServiceToken=TOKEN, BucketName=bucket)
        inside = template(It=handler) | {"Parameters": {"P": {"Type": "String"}}}
        (finding,) = findings_of(site.inspect(site.add(name, inside, **more)))
        return finding.message

    assert "every object from files" in message("Plain", "files")
    assert "hunter2" not in message("Given", {"Fn::Sub": "a-${P}"}, parameters={"P": "hunter2"})


@pytest.mark.parametrize("key", [{"Ref": "Key"}, {"Fn::GetAtt": "Key.Arn"}, "alias/disks"])
def test_kept_data_needs_its_key_by_id_arn_or_alias(site, key):
    inside = template(
        Key=resource("KMS::Key"),
        Alias=resource("KMS::Alias", AliasName="alias/disks", TargetKeyId={"Ref": "Key"}),
        Disk=resource("EC2::Volume", "Snapshot", KmsKeyId=key),
        Scratch=resource("EC2::Volume", KmsKeyId=key),
    )
    assert site.findings(site.add("Old", inside))["shared-resource"] == {"Key Disk"}


def test_a_neighbours_unresolved_record_matters_only_to_a_stack_with_records(site):
    site.add("Vague", template(It=resource("Route53::RecordSet", Name={"Ref": "Unknown"})))
    assert site.findings(site.add("Topics", TOPIC)) == {}
    assert site.findings(site.add("Records", record())).keys() == {"not-checked"}


@pytest.mark.parametrize("status", ["UPDATE_IN_PROGRESS", "UPDATE_ROLLBACK_FAILED"])
def test_a_reference_counts_until_the_update_that_removes_it_has_settled(site, status):
    orphan, live = site.add("Old", TOPIC), site.add("Live", reading("Old"))
    before = site.inspector()
    live.template, live.updated, live.status = template(), site.world.now(), status
    assert site.findings(orphan, before).keys() == site.findings(orphan).keys() == {"in-use"}
    live.status = "UPDATE_COMPLETE"
    assert site.findings(orphan) == {}
