"""Rows as a later version would write them: of the same format, with something added."""

import json
import zlib

from chalicelib.table.rows import ANY, Put


def rewrite(table, partition, change, containing=""):
    """Change edits a row's JSON in place. Returns the writes that put the rows back."""
    rows = [row for row in table.query(partition) if containing in row.key.sort]
    assert rows
    for row in rows:
        document = json.loads(zlib.decompress(row.body))
        change(document)
        table.commit([Put(row.key, zlib.compress(json.dumps(document).encode()), ANY, row.due)])
    return [Put(row.key, row.body, ANY, row.due) for row in rows]


def new_field(document):
    document["legal_hold"] = True


def new_finding(case):
    case["findings"].append({"code": "haunted", "severity": "grave", "message": "It walks"})


def new_state(case):
    case["state"] = "archived"


def new_gap(coverage):
    gap = {"account": coverage["account"], "region": "us-east-1", "reason": "under water"}
    coverage["gaps"].append(gap | {"kind": "flooded"})


def new_kind(ledger):
    ledger["recent"][-1]["kind"] = "inferred"
