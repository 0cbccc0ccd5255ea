"""Inspection through real botocore, of resources that the emulator's CloudFormation made."""

import json

import boto3

from chalicelib.aws.cloud import Cloud
from chalicelib.aws.gateway import BotoGateway
from chalicelib.aws.stacks import list_stacks
from chalicelib.janitor import Janitor
from chalicelib.judge.inspection import Inspector
from chalicelib.model.organization import Account, AccountScan
from chalicelib.scan.indexing import load_index, update_index
from chalicelib.table.memory import MemoryTable
from orgsim.world import HUB_ACCOUNT
from tests.support.inspection import findings_of
from tests.support.resources import resource, template

TABLE = {
    "TableName": "orders",
    "BillingMode": "PAY_PER_REQUEST",
    "KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}],
    "AttributeDefinitions": [{"AttributeName": "id", "AttributeType": "S"}],
}
OLD = template(
    Files=resource("S3::Bucket", BucketName="files"),
    Images=resource("ECR::Repository", RepositoryName="images"),
    Jobs=resource("SQS::Queue", QueueName="jobs"),
    Logs=resource("Logs::LogGroup"),
    Orders=resource("DynamoDB::Table", **TABLE),
    Url=resource("SSM::Parameter", Name="/shop/url", Type="String", Value="first"),
)
LIVE = """
Resources:
  Copy:
    Type: AWS::SSM::Parameter
    Properties:
      Type: String
      Value: !Sub arn:aws:sqs:${AWS::Region}:${AWS::AccountId}:jobs
"""


def findings():
    janitor = Janitor(table=MemoryTable(), cloud=Cloud(BotoGateway(), read_role=None))
    region = janitor.cloud.gateway.region
    stacks = list_stacks(janitor.cloud.reader(HUB_ACCOUNT), region)
    scan = AccountScan(Account(HUB_ACCOUNT), janitor.now(), {region: stacks})
    index = update_index(janitor, load_index(janitor, HUB_ACCOUNT), scan)
    (old,) = (stack for stack in stacks if stack.name == "Old")
    found = findings_of(Inspector(janitor, scan, index, lambda _: False).inspect(old, fresh=True))
    return {f"{f.code} {s.split()[-1]}" for f in found for s in f.subjects or [f.message]}


def test_what_people_do_to_resources_after_the_deploy_is_seen(ministack):
    cloudformation = boto3.client("cloudformation")

    def create(name, body):
        cloudformation.create_stack(StackName=name, TemplateBody=body)
        waiter = cloudformation.get_waiter("stack_create_complete")
        waiter.wait(StackName=name, WaiterConfig={"Delay": 0.1, "MaxAttempts": 300})

    create("Old", json.dumps(OLD))
    before = findings()
    assert before == {
        "cannot-delete role",
        "data-loss Files",
        "data-loss Images",
        "data-loss Orders",
        "log-loss Logs",
    }

    create("Live", LIVE)
    sqs = boto3.client("sqs")
    sqs.send_message(QueueUrl=sqs.get_queue_url(QueueName="jobs")["QueueUrl"], MessageBody="job")
    boto3.client("s3").put_object(Bucket="files", Key="a", Body=b"a")
    boto3.client("ssm").put_parameter(Name="/shop/url", Value="second", Overwrite=True)
    boto3.client("dynamodb").update_table(TableName="orders", DeletionProtectionEnabled=True)
    assert findings() - before == {
        "cannot-delete Files",
        "data-loss Jobs",
        "data-loss Url",
        "in-use Jobs",
        "protected Orders",
    }
