"""A row to which a later version added something is shown, and neither written nor acted on."""

import json
import zlib
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from enum import StrEnum

import pytest

from chalicelib.cases.store import load_case
from chalicelib.cli import connect
from chalicelib.model.case import Case
from chalicelib.model.stored import Stored
from chalicelib.notices.slack.click_store import waiting_clicks
from chalicelib.references.index import Reference
from chalicelib.table import documents
from chalicelib.table.documents import Documents
from chalicelib.table.rows import ANY, Check, Delete, Key, NotUnderstoodError, Put, Row
from chalicelib.table.tolerant import TolerantTable
from tests.promises.dump import told_story
from tests.promises.test_stored_data import read_everything
from tests.support.newer import new_field, new_finding, new_gap, new_kind, new_state, rewrite
from tests.support.org import PROD

UPGRADE = "does not understand.*upgrade cdk-janitor"


@pytest.fixture
def operator(org, cli, monkeypatch):
    """The CLI, on the organization's table."""
    monkeypatch.setattr(connect, "connect", lambda *_: org.janitor())
    return cli


def additions(value, document):
    """Makes each possible addition to the JSON in turn, at every depth, and takes it back."""
    if is_dataclass(value):
        document["from_later"] = 1
        yield type(value)
        del document["from_later"]
        children = {f.name: getattr(value, f.name) for f in fields(value) if f.name in document}
    elif isinstance(value, tuple):
        children = dict(enumerate(value[:1]))
    else:
        children = value if isinstance(value, dict) else {}
    for name, child in children.items():
        if isinstance(child, StrEnum):
            document[name] = "new-word"
            yield type(child)
            document[name] = child.value
        else:
            yield from additions(child, document[name])


def test_an_addition_at_any_depth_of_any_row_is_refused_or_read_and_never_written(monkeypatch):
    read, decode = {}, Documents.decode
    with told_story() as org, monkeypatch.context() as patch:
        patch.setattr(Documents, "decode", lambda d, row: read.setdefault((d, row), decode(d, row)))
        read_everything(org.table)
    tried = set()
    for (kind, row), value in read.items():
        document = json.loads(zlib.decompress(row.body))
        for where in additions(value, document):
            tried.add(where.__name__)
            newer = replace(row, body=zlib.compress(json.dumps(document).encode()))
            with pytest.raises(NotUnderstoodError, match=UPGRADE):
                kind.decode(newer)
            partly = kind.decode(replace(newer, tolerant=True))
            assert "new-word" in repr(partly) if issubclass(where, StrEnum) else partly == value
            for write in (kind.put, kind.overwrite):
                with pytest.raises(NotUnderstoodError, match=UPGRADE):
                    write(row.key, partly)
            for write in (Delete, Check):
                with pytest.raises(NotUnderstoodError, match=UPGRADE):
                    write(row.key, partly.etag)
    assert {"Case", "Approval", "State", "Kind", "Claim", "Switch", "Card", "Pause"} <= tried


@dataclass(frozen=True, kw_only=True)
class Pointer(Stored):
    to: Reference


def test_a_longer_tuple_is_read_in_part_and_a_value_of_another_type_not_at_all():
    def decode(to, **how):
        body = zlib.compress(json.dumps({"to": to}).encode())
        return Documents(Pointer).decode(Row(Key("P", "a"), "1", body, **how))

    assert decode(list("abcde"), tolerant=True).to == Reference(*"abcd")
    for to, tolerant in ((list("abcde"), False), (7, True)):
        with pytest.raises(NotUnderstoodError, match=UPGRADE):
            decode(to, tolerant=tolerant)


def test_an_ordinary_row_is_parsed_once(org, monkeypatch):
    org.orphan("Old")
    org.sweep()
    monkeypatch.setattr(documents, "read_tolerantly", None)
    assert isinstance(load_case(TolerantTable(org.table), org["Old"].id), Case)


def test_a_click_with_a_new_field_is_refused_like_any_row():
    with told_story() as org:
        (row,) = org.table.query("CLICK")
        org.table.commit([Put(row.key, b'{"added": 1, ' + row.body[1:], ANY)])
    with pytest.raises(NotUnderstoodError, match=UPGRADE):
        waiting_clicks(org.table)
    assert [click.action for click in waiting_clicks(TolerantTable(org.table))] == ["keep-30"]


@pytest.mark.parametrize("change", [new_field, new_finding, new_state])
@pytest.mark.parametrize(
    "command", ["approve Old --yes", "keep Old --for 3d --reason r", "retry Old"]
)
def test_a_decision_on_a_newer_case_erases_nothing_and_says_to_upgrade(
    org, operator, command, change
):
    org.policy({"approvals": 1})
    org.orphan("Old Other")
    org.sweep()
    rewrite(org.table, "CASE", change, "/Old/")
    before = org.table.query("CASE")
    assert operator(*command.split()).refusal(1).endswith("upgrade cdk-janitor")
    assert org.table.query("CASE") == before
    assert operator("approve", "Other", "--yes").status == 0


@pytest.mark.parametrize("lambda_runs_it", [False, True])
@pytest.mark.parametrize(
    ("partition", "containing", "change"),
    [
        ("CASE", "", new_field),
        ("CASE", "", new_finding),
        ("CASE", "", new_state),
        ("DEPLOYMENT", "shop", new_kind),
        ("DEPLOYMENT", "blog", new_field),
        ("CONTROL", "policy", new_field),
        ("CONTROL", "pauses", new_field),
        (f"INDEX#{PROD}", "", new_field),
        ("RECORD", "", new_field),
    ],
)
def test_nothing_is_deleted_on_the_strength_of_a_newer_row(
    org, service, partition, containing, change, lambda_runs_it
):
    org.gateway.on("sqs:ChangeMessageVisibility", lambda _: {})
    org.deploy("Blog", "blog")
    org.pause("blog")
    org.orphan("Old")
    org.sweep()
    undo = rewrite(org.table, partition, change, containing)
    newer = org.table.query(partition)
    for run in (service.tick, service.sweep) if lambda_runs_it else (org.tick, org.sweep):
        with suppress(NotUnderstoodError):
            run()
    assert (org.deleted, org.table.query(partition)) == ([], newer)
    org.table.commit(undo)
    org.sweep(2)
    assert org.deleted == ["Old"]


@pytest.mark.parametrize(("partition", "change"), [("ROSTER", new_field), ("COVERAGE", new_gap)])
def test_a_newer_record_of_a_scan_holds_deletions_until_a_sweep_has_looked_for_itself(
    org, partition, change
):
    org.orphan("Old")
    org.sweep()
    rewrite(org.table, partition, change)
    with org.deleting_nothing(), pytest.raises(NotUnderstoodError, match=UPGRADE):
        org.tick()
    org.sweep()
    assert org.deleted == ["Old"]


@pytest.mark.parametrize("change", [new_field, new_finding, new_state])
def test_a_publish_goes_past_a_newer_case_and_protects_its_stack(org, change):
    org.orphan("Old Back Unwanted")
    org.sweep()
    undo = rewrite(org.table, "CASE", change, "/Old/")
    assert org.publish("Unrelated", "blog").released == ()
    assert org.publish("Old Back", "wiki").released == (org["Back"].id,)
    org.table.commit(undo)  # As the version that wrote it reads it.
    org.sweep(2)
    assert (org.cases()["Old"], org.deleted) == ("released", ["Unwanted"])


def test_a_publish_is_told_that_a_newer_case_is_already_being_deleted(org):
    org.orphan("Old")
    org.sweep()
    rewrite(org.table, "CASE", lambda case: case.update(state="deleting", added=1))
    assert org.publish("Old", "wiki").deleting == (org["Old"].id,)


def test_a_publish_leaves_its_own_newer_ledger_alone(org, service):
    org.deploy("Api")
    rewrite(org.table, "DEPLOYMENT", new_field)
    before = org.table.query("DEPLOYMENT")
    body = json.dumps({"app_id": "shop", "stacks": [{"key": org.key("Db")}]}).encode()
    status, reply = service.request("POST", "/manifests", body=body)
    assert (status, b"upgrade cdk-janitor" in reply) == (500, True)
    assert org.table.query("DEPLOYMENT") == before


def test_a_newer_policy_stops_neither_a_listing_nor_a_publish_nor_a_pause(org, operator):
    org.orphan("Old")
    org.sweep()
    rewrite(org.table, "CONTROL", lambda p: p.update(text=p["text"] + "moon: full\n", added=1))
    assert [case["stack_name"] for case in operator("cases", "--json").json["cases"]] == ["Old"]
    assert org.publish("Old", "wiki").declared == 1
    assert operator("pause").status == 0


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("cases", ["1 archived", "under water"]),
        ("cases --json", ["archived", "haunted", "grave", "flooded"]),
        ("explain Old", ["archived", "haunted", "grave", "It walks"]),
        ("deployments --app shop", ["inferred"]),
        ("status", []),
        ("audit", ["opened"]),
        ("policy show", ["quarantine"]),
        ("report --output report.html", []),
    ],
)
def test_what_only_shows_rows_shows_new_words_as_they_are(
    org, operator, command, words, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    org.orphan("Old")
    org.sweep()
    for partition in ("CASE", "DEPLOYMENT", "CONTROL", "AUDIT", "ROSTER", "RECORD"):
        rewrite(org.table, partition, new_field)
    rewrite(org.table, "CASE", new_finding)
    rewrite(org.table, "CASE", new_state)
    rewrite(org.table, "COVERAGE", new_gap)
    rewrite(org.table, "DEPLOYMENT", new_kind)
    shown = operator(*command.split())
    assert (shown.status, [word for word in words if word not in shown.stdout]) == (0, [])
