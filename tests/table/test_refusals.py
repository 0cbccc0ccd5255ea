"""A busy table is not a lost race. The refusals are those that botocore's model documents."""

import heapq
import random
import re

import botocore.session
import pytest

from chalicelib.aws.cloud import Cloud
from chalicelib.aws.gateway import BotoGateway
from chalicelib.errors import AwsError, ConflictError, JanitorError
from chalicelib.table import items, refusals
from chalicelib.table.dynamo import DynamoTable
from chalicelib.table.rows import ANY, Count, Delete, Key, Put

A, B = Key("P", "a"), Key("P", "b")
LARGE = random.Random(1).randbytes(400_000)
PUT, TRANSACT, READ = (f"dynamodb:{n}" for n in ("PutItem", "TransactWriteItems", "BatchGetItem"))
BUSY = ["ThrottlingError", "ProvisionedThroughputExceeded", "TransactionConflict"]
FAULTY = ["ValidationError", "ItemCollectionSizeLimitExceeded"]


def cancelled(*reasons):
    said = "Transaction cancelled, please refer cancellation reasons for specific reasons"
    return AwsError(TRANSACT, "TransactionCanceledException", f"{said} [{', '.join(reasons)}]")


class Troubled:
    """The emulator's table. Each call of an action first takes the next of its troubles."""

    def __init__(self):
        self.aws = Cloud(BotoGateway()).call
        self.troubles = {PUT: [], TRANSACT: [], READ: []}
        self.calm = DynamoTable(self.aws, "troubled")
        self.calm.create()
        self.table = DynamoTable(self._call, "troubled")

    def _call(self, action, **params):
        if self.troubles.get(action):
            trouble = self.troubles[action].pop(0)
            if isinstance(trouble, Exception):
                raise trouble
            trouble(params)
        return self.aws(action, **params)

    @property
    def items(self):
        return self.aws("dynamodb:Scan", TableName="troubled")["Count"]


@pytest.fixture
def dynamo(ministack, monkeypatch):
    monkeypatch.setattr(refusals, "_LONGEST_PAUSE_SECONDS", 0)
    return Troubled()


def test_these_tests_cover_every_reason_that_the_model_documents():
    model = botocore.session.get_session().get_service_model("dynamodb")
    text = model.shape_for("TransactionCanceledException").documentation
    documented = set(re.findall(r"Code: <code>(\w+)", text))
    assert documented == {"None", "ConditionalCheckFailed", *BUSY, *FAULTY}


@pytest.mark.parametrize("reason", BUSY)
def test_a_busy_transaction_is_sent_again_and_counts_once(dynamo, reason):
    dynamo.troubles[TRANSACT] = [cancelled("None", reason)] * 5
    dynamo.table.commit([Put(A, b"x", None), Count(B, 9)])
    assert [(row.body, row.count) for row in dynamo.table.query("P")] == [(b"x", 0), (b"", 1)]


def test_a_put_that_meets_a_transaction_is_sent_again(dynamo):
    dynamo.troubles[PUT] = [AwsError(PUT, "TransactionConflictException", "ongoing")] * 5
    dynamo.table.commit([Put(A, b"x", None)])
    assert dynamo.table.get([A])[A].body == b"x"


@pytest.mark.parametrize("reason", BUSY)
def test_a_table_that_stays_busy_is_a_failure_and_leaves_nothing(dynamo, reason):
    dynamo.troubles[TRANSACT] = [cancelled(reason, "None")] * 100
    with pytest.raises(AwsError, match=f"too busy.*{reason}"):
        dynamo.table.commit([Put(A, LARGE, None), Put(B, b"", ANY)])
    assert dynamo.items == 0


@pytest.mark.parametrize(
    ("refusal", "raised"),
    [
        (cancelled("None", "ConditionalCheckFailed"), ConflictError),
        (cancelled("ThrottlingError", "ConditionalCheckFailed"), ConflictError),
        *((cancelled(reason, "ConditionalCheckFailed"), AwsError) for reason in FAULTY),
        (cancelled("ThrottlingError", "SomethingNew"), AwsError),
        (cancelled(), AwsError),
        # These may follow a request that was applied, and a new token would apply it twice.
        (AwsError(TRANSACT, "ReadTimeoutError", ""), AwsError),
        (AwsError(TRANSACT, "ThrottlingException", ""), AwsError),
        (AwsError(TRANSACT, "TransactionInProgressException", ""), AwsError),
    ],
)
def test_only_a_failed_condition_is_a_conflict_and_nothing_else_is_resent(dynamo, refusal, raised):
    dynamo.troubles[TRANSACT] = [refusal]
    with pytest.raises(raised):
        dynamo.table.commit([Put(A, b"x", None), Count(B, 9)])
    assert dynamo.items == 0


def test_a_large_row_whose_reply_was_lost_keeps_its_parts(dynamo):
    ongoing = AwsError(PUT, "TransactionConflictException", "ongoing")

    def applied_unheard(params):
        dynamo.aws(PUT, **params)
        raise ongoing

    dynamo.troubles[PUT] = [id, id, applied_unheard, *[ongoing] * 100]
    with pytest.raises(AwsError):
        dynamo.table.commit([Put(A, LARGE, None)])
    assert dynamo.table.get([A])[A].body == LARGE


@pytest.mark.parametrize("body", [LARGE[::-1], b"small", None], ids=["large", "small", "deleted"])
def test_a_large_row_that_changes_during_a_read_is_read_again(dynamo, body):
    dynamo.calm.commit([Put(A, LARGE, None)])
    write = Put(A, body, ANY) if body else Delete(A, dynamo.calm.get([A])[A].etag)
    dynamo.troubles[READ] = [lambda _: dynamo.calm.commit([write])]
    assert [row.body for row in dynamo.table.query("P")] == ([body] if body else [])


def test_a_row_that_has_lost_a_part_is_neither_absent_nor_a_conflict(dynamo):
    part = items.part_keys(A, dynamo.calm.commit([Put(A, LARGE, None)])[A])[0]
    dynamo.calm.commit([Delete(part)])
    with pytest.raises(JanitorError, match="lost a part"):
        dynamo.table.get([A])


@pytest.mark.parametrize("seed", range(20))
def test_a_hundred_writers_of_one_item_all_get_through(monkeypatch, seed):
    """On simulated time. A transaction holds the item for 25 ms, and others are then refused."""
    monkeypatch.setattr(refusals, "random", random.Random(seed))
    waiting, free_at = [(0.0, n, refusals.pauses()) for n in range(100)], 0.0
    while waiting:
        now, writer, pauses = heapq.heappop(waiting)
        if now >= free_at:
            free_at = now + 0.025
        else:
            pause = next(pauses, None)
            assert pause is not None
            heapq.heappush(waiting, (now + 0.01 + pause, writer, pauses))
    assert free_at < 29
