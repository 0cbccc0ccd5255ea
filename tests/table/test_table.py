"""One contract for both tables, so that what the stories prove in memory holds in DynamoDB."""

import random
from datetime import timedelta, timezone

import pytest

from chalicelib.aws.cloud import Cloud
from chalicelib.aws.gateway import BotoGateway
from chalicelib.errors import ConflictError
from chalicelib.parallel import in_parallel
from chalicelib.table.dynamo import DynamoTable
from chalicelib.table.memory import MemoryTable
from chalicelib.table.rows import ANY, LAST, MAX_WRITES_PER_COMMIT, Check, Count, Delete, Key, Put
from tests.support.clock import MONDAY_MORNING as NOW

A, B = Key("P", "a"), Key("P", "b")
LARGE = random.Random(1).randbytes(900_000)


@pytest.fixture
def dynamo(ministack):
    table = DynamoTable(Cloud(BotoGateway()).call, "contract")
    table.create()
    return table


@pytest.fixture(params=["memory", pytest.param("dynamo", marks=pytest.mark.slow)])
def table(request):
    return MemoryTable() if request.param == "memory" else request.getfixturevalue("dynamo")


def put(table, key, body=b"first", expected=ANY, due=None):
    return table.commit([Put(key, body, expected, due)])[key]


def bodies(table):
    return {row.key: row.body for row in table.query("P")}


@pytest.mark.parametrize("body", [b"", b"\x00\xff", LARGE], ids=["empty", "binary", "large"])
def test_a_row_reads_back_with_the_etag_that_its_commit_returned(table, body):
    etag = put(table, A, body, due=NOW)
    [row] = table.get([A, A, B]).values()
    assert (row.key, row.etag, row.body, row.due) == (A, etag, body, NOW)
    assert table.query("P") == [row]


def test_nothing_is_asked_and_nothing_happens(table):
    assert (table.get([]), table.commit([]), table.query("P"), table.due(NOW)) == ({}, {}, [], [])


@pytest.mark.parametrize("stale", ["older", "absent"])
@pytest.mark.parametrize(
    "write", [lambda e: Put(A, b"x", e), lambda e: Delete(A, e), lambda e: Check(A, e)]
)
def test_one_stale_condition_stops_the_whole_commit(table, write, stale):
    older = put(table, A)
    current = put(table, A, b"second", older)
    with pytest.raises(ConflictError):
        table.commit([Put(B, b"also", ANY), write(older if stale == "older" else None)])
    assert bodies(table) == {A: b"second"}

    table.commit([Put(B, b"also", ANY), write(current)])
    assert bodies(table)[B] == b"also"


def test_a_deleted_row_cannot_be_brought_back_by_a_late_writer(table):
    etag = put(table, A)
    table.commit([Delete(A, etag)])
    with pytest.raises(ConflictError):
        put(table, A, b"late", etag)
    put(table, A, b"new", expected=None)
    assert bodies(table) == {A: b"new"}


def test_a_query_is_ordered_inclusive_and_keeps_to_its_partition(table):
    sorts = ["A", "a", "a#1", "a#\u00e9", "a#\U0001f600", "ab", "b"]
    table.commit([Put(Key(p, sort), b"", ANY) for sort in reversed(sorts) for p in ("P", "P2")])

    def found(*bounds):
        return [row.key.sort for row in table.query("P", *bounds)]

    assert found() == sorts
    assert found("a#", "a#" + LAST) == sorts[2:5]
    assert found("ab", "b") == ["ab", "b"]


def test_reads_are_not_cut_off_at_a_page(table):
    keys = [Key("P", f"{n:03}") for n in range(MAX_WRITES_PER_COMMIT + 20)]
    for batch in (keys[:MAX_WRITES_PER_COMMIT], keys[MAX_WRITES_PER_COMMIT:]):
        table.commit([Put(key, LARGE[:12_000], None) for key in batch])
    assert list(bodies(table)) == sorted(table.get(keys)) == keys


def test_a_row_is_due_from_its_time_until_it_is_rewritten_without_one(table):
    put(table, A, due=NOW.astimezone(timezone(timedelta(hours=9))))
    put(table, B)
    assert table.due(NOW - timedelta(microseconds=1)) == []
    assert table.due(NOW) == [A]
    put(table, A)
    assert table.due(NOW) == []


@pytest.mark.parametrize("limit", [0, 1, 5])
def test_racing_writers_take_exactly_what_a_counter_allows(table, limit):
    def take(number):
        try:
            table.commit([Count(Key("COUNT", "all"), limit), Put(Key("P", str(number)), b"", None)])
        except ConflictError:
            return False
        return True

    assert sum(in_parallel(take, range(12), workers=6)) == limit
    assert len(bodies(table)) == sum(row.count for row in table.query("COUNT")) == limit


def test_a_large_row_survives_a_writer_that_lost_the_race(table):
    older = put(table, A)
    put(table, A, LARGE, older)
    with pytest.raises(ConflictError):
        put(table, A, LARGE[::-1], older)
    assert bodies(table) == {A: LARGE}


def test_a_large_row_leaves_no_parts_behind(dynamo):
    etag = put(dynamo, A, LARGE)
    etag = dynamo.commit([Put(A, LARGE[::-1], etag), Put(B, LARGE, None)])[A]
    assert bodies(dynamo) == {A: LARGE[::-1], B: LARGE}
    dynamo.commit([Delete(A, etag)])
    put(dynamo, B, b"small")
    assert BotoGateway().call("dynamodb:Scan", {"TableName": dynamo.name})["Count"] == 1


def test_a_rehearsal_sees_the_real_table_and_never_changes_it(table):
    etag = put(table, A, due=NOW)
    rehearsal = MemoryTable(beneath=table)
    assert bodies(rehearsal) == {A: b"first"}
    rehearsal.commit([Delete(A, etag), Put(B, b"rehearsed", None)])
    assert (bodies(rehearsal), rehearsal.due(NOW)) == ({B: b"rehearsed"}, [])
    assert bodies(table) == {A: b"first"}
