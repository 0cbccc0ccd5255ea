"""Whose copy a ledger of format 1 becomes."""

import json
import zlib

import pytest

from chalicelib.deployments.recording import record, transferred
from chalicelib.deployments.store import DEPLOYMENT, all_ledgers
from chalicelib.model.manifest import DeclaredStack, Manifest
from chalicelib.table.items import key_in
from chalicelib.table.memory import MemoryTable
from chalicelib.table.rows import Row
from tests.promises.dump import load_dump
from tests.support.org import PROD

OLD, NEW = (f"arn:aws:iam::{PROD}:role/ci-{name}" for name in ("old", "new"))


def migrated(owner, publishers):
    """One of the dump's ledgers. All that a transfer changed in format 1 was the owner."""
    item = next(
        item
        for item in load_dump(1)
        if key_in(item).partition == DEPLOYMENT and "/" not in item["etag"]["S"]
        if json.loads(zlib.decompress(item["body"]["B"]))["app_id"] == "docs"
    )
    body = json.loads(zlib.decompress(item["body"]["B"]))
    body |= {"owner": owner, "recent": [body["recent"][-1] | {"publisher": p} for p in publishers]}
    row = Row(key_in(item), "1", zlib.compress(json.dumps(body).encode()), format=1)
    table = MemoryTable()
    table.query = lambda *_: [row]
    (ledger,) = all_ledgers(table)
    return ledger


def can_drop(ledger, role):
    stacks = (DeclaredStack(max(ledger.declared)._replace(name="Another")),)
    manifest = Manifest(app_id=ledger.app_id, stacks=stacks, replace=True)
    after = record(ledger, manifest, role, "next", ledger.last_published.published_at)
    return not ledger.declared <= after.declared


@pytest.mark.parametrize(
    "publishers",
    [[OLD], [NEW, OLD], [OLD, NEW]],
    ids=["given", "given back", "published since"],
)
def test_a_transfer_still_holds(publishers):
    ledger = migrated(NEW, publishers)
    assert (can_drop(ledger, NEW), can_drop(ledger, OLD)) == (True, False)


def test_a_role_that_took_over_on_the_table_drops_nothing_until_it_is_given_the_list():
    ledger = migrated(OLD, [OLD, NEW])
    assert not can_drop(ledger, NEW)
    ledger = transferred(ledger, None, NEW)
    assert (can_drop(ledger, NEW), can_drop(ledger, OLD)) == (True, False)
