"""What could not be stored protects as much as what could not be read."""

from chalicelib.aws.cloud import Cloud
from chalicelib.aws.gateway import BotoGateway
from chalicelib.errors import AwsError
from chalicelib.table import refusals
from chalicelib.table.dynamo import DynamoTable
from tests.support.org import PROD, Org
from tests.support.resources import resource, template


def test_a_producer_stays_while_the_references_to_it_cannot_be_stored(ministack, monkeypatch):
    monkeypatch.setattr(refusals, "_LONGEST_PAUSE_SECONDS", 0)
    aws, throttled = Cloud(BotoGateway()).call, True

    def call(action, **params):
        if throttled and action == "dynamodb:TransactWriteItems" and "REF#" in str(params):
            reasons = "Transaction cancelled [ThrottlingError, None]"
            raise AwsError(action, "TransactionCanceledException", reasons)
        return aws(action, **params)

    table = DynamoTable(call, "busy")
    table.create()
    org = Org(table=table)
    org.create("Old", template=template(Role=resource("IAM::Role", RoleName="shared")))
    org.orphan("Old")
    org.sweep()
    uses = template(Fn=resource("Lambda::Function", Role=f"arn:aws:iam::{PROD}:role/shared"))
    for name in ("dev/One", "dev/Two"):
        org.create(name, None, template=uses)

    org.sweep(2)
    assert (org.deleted, org.codes("Old") - {"not-checked"}) == ([], {"unreadable"})
    throttled = False
    org.sweep(2)
    assert (org.deleted, org.codes("Old")) == ([], {"in-use"})
    for name in ("dev/One", "dev/Two"):
        org.destroy(name)
    org.sweep(3)
    assert org.deleted == ["Old"]
