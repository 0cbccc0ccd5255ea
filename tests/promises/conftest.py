import pytest

from chalicelib.aws.cloud import Cloud
from chalicelib.aws.gateway import BotoGateway
from chalicelib.table.dynamo import DynamoTable


@pytest.fixture
def dynamo(ministack):
    table = DynamoTable(Cloud(BotoGateway()).call, "promises")
    table.create()
    return table
