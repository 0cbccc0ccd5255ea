"""The reference index reads and writes only what changed, and survives what goes wrong."""

import zlib
from dataclasses import replace
from datetime import timedelta

import pytest

from chalicelib.errors import AwsError, ConflictError
from chalicelib.references.store import entries_pointing_at
from chalicelib.scan import indexing
from chalicelib.scan.indexing import load_index, update_index
from chalicelib.table.rows import Delete
from tests.support.gateway import Crash
from tests.support.inspection import AWAY, EAST, HOME, WEST, Site
from tests.support.resources import ordinary, resource, template

GET_TEMPLATE = "cloudformation:GetTemplate"
REACHES_AWAY = template(Fn=resource("Lambda::Function", Role=f"arn:aws:iam::{AWAY}:role/shared"))
PLAIN = template(Topic=resource("SNS::Topic"))


@pytest.fixture
def site(world, gateway):
    return Site(world, gateway)


def test_an_unchanged_account_costs_no_call_and_no_write(site):
    site.add("Api", ordinary("RestApi"))
    site.add("Other", REACHES_AWAY, region=WEST)
    first, scan = site.index(), site.scan()
    before = len(site.gateway.calls), site.table.commits
    assert update_index(site.janitor, load_index(site.janitor, HOME), scan) == first
    assert (len(site.gateway.calls), site.table.commits) == before


@pytest.mark.parametrize("change", ["updated", "status"])
def test_only_the_changed_stack_is_read_again_and_its_old_rows_go(site, clock, change):
    site.add("Quiet", PLAIN)
    stack = site.add("Busy", REACHES_AWAY)
    site.index()
    assert [entry.stack_id for entry in entries_pointing_at(site.table, AWAY)] == [stack.id]
    stack.template = PLAIN
    setattr(stack, change, clock() if change == "updated" else "UPDATE_ROLLBACK_COMPLETE")
    site.index()
    assert len(site.gateway.made(GET_TEMPLATE)) == 3
    assert entries_pointing_at(site.table, AWAY) == []


def test_a_deleted_stack_leaves_the_index_but_an_unscanned_region_does_not(site):
    site.add("East", REACHES_AWAY)
    west = site.add("West", REACHES_AWAY, region=WEST)
    site.index()
    site.world.stacks[HOME, EAST].clear()
    index = update_index(site.janitor, load_index(site.janitor, HOME), site.scan(regions=[EAST]))
    assert [entry.stack_id for entry in index.entries()] == [west.id]
    assert [entry.stack_id for entry in entries_pointing_at(site.table, AWAY)] == [west.id]


def test_an_unreadable_template_is_a_gap_and_keeps_its_older_entry(site, clock):
    stack = site.add("Broken", REACHES_AWAY)
    before = site.index().entries()
    stack.template, stack.updated = "{ not a template", clock()
    index = site.index()
    assert index.entries() == before
    assert [(gap.region, "Broken" in gap.reason) for gap in index.gaps] == [(EAST, True)]
    stack.template = PLAIN
    assert site.index().gaps == ()


def test_when_time_runs_out_the_next_run_goes_on_from_there(site, clock):
    for number in range(5):
        site.add(f"S{number}", PLAIN)
    scan, deadline = site.scan(), clock() + timedelta(minutes=1)

    def now():
        return deadline if len(site.gateway.made(GET_TEMPLATE)) >= 2 else clock()

    hurried = replace(site.janitor, now=now, deadline=deadline)
    assert not update_index(hurried, load_index(hurried, HOME), scan).complete
    assert site.index().complete
    assert len(site.gateway.made(GET_TEMPLATE)) == 5


def test_a_crash_loses_only_the_work_since_the_last_checkpoint(site, monkeypatch):
    monkeypatch.setattr(indexing, "CHECKPOINT_EVERY", 2)
    stacks = [site.add(f"S{number}", PLAIN) for number in range(6)]

    def die():
        raise Crash

    site.gateway.once_before(GET_TEMPLATE, die, lambda c: c.params["StackName"] == stacks[5].id)
    with pytest.raises(Crash):
        site.index()
    assert len(load_index(site.janitor, HOME).entries()) == 4


def test_an_older_scan_does_not_replace_a_newer_ones_index(site):
    site.add("First", PLAIN)
    known, older = load_index(site.janitor, HOME), site.scan()
    site.add("Newer", REACHES_AWAY)
    site.index()
    assert len(update_index(site.janitor, known, older).entries()) == 1
    assert len(load_index(site.janitor, HOME).entries()) == 2
    assert entries_pointing_at(site.table, AWAY)


def filed(site):
    return {entry.stack_id for entry in entries_pointing_at(site.table, AWAY)}


def stored_references(site):
    entries = load_index(site.janitor, HOME).entries()
    return {entry.stack_id for entry in entries if AWAY in (r.scope for r in entry.references)}


@pytest.mark.parametrize("checkpoint", [1, 200])
def test_the_loser_of_a_race_adds_what_the_winner_lacks(site, monkeypatch, checkpoint):
    monkeypatch.setattr(indexing, "CHECKPOINT_EVERY", checkpoint)
    theirs = site.add("Theirs", REACHES_AWAY)
    known, older = load_index(site.janitor, HOME), site.scan()
    ours = [site.add(name, REACHES_AWAY) for name in ("One", "Two")]
    newer = site.scan()
    update_index(site.janitor, known, older)
    assert update_index(site.janitor, known, newer).complete
    assert stored_references(site) == filed(site) == {s.id for s in (theirs, *ours)}


@pytest.mark.parametrize("versions", [(PLAIN, REACHES_AWAY), (REACHES_AWAY, PLAIN)])
def test_racers_that_disagree_about_a_stack_keep_both_views_until_it_is_read_again(
    site, clock, versions
):
    stack = site.add("Busy", versions[0])
    known, older = load_index(site.janitor, HOME), site.scan()
    stack.updated = clock() + timedelta(seconds=1)
    site.index()
    stack.template = versions[1]
    assert update_index(site.janitor, known, older).complete
    assert stored_references(site) == filed(site) == {stack.id}
    stack.template = PLAIN
    site.index()
    assert stored_references(site) == set()


def test_a_slow_indexer_does_not_remove_a_row_that_a_later_one_filed_again(site, monkeypatch):
    stack = site.add("Stuck", REACHES_AWAY)
    stack.status = "DELETE_FAILED"
    site.index()
    stack.status, commit = "DELETE_IN_PROGRESS", site.table.commit

    def overtaken(writes):
        if isinstance(writes[0], Delete):
            monkeypatch.setattr(site.table, "commit", commit)
            stack.status = "DELETE_FAILED"
            site.index()
        return commit(writes)

    monkeypatch.setattr(site.table, "commit", overtaken)
    site.index()
    assert (stack.status, filed(site)) == ("DELETE_FAILED", {stack.id})


@pytest.mark.parametrize("partition", ["REF#", "INDEX#"])
@pytest.mark.parametrize("error", [AwsError("dynamodb:PutItem", "Busy", ""), ConflictError("lost")])
def test_an_index_that_was_not_stored_is_unfinished(site, monkeypatch, partition, error):
    stack, commit = site.add("Consumer", REACHES_AWAY), site.table.commit

    def failing(writes):
        if writes[0].key.partition.startswith(partition):
            raise error
        return commit(writes)

    with monkeypatch.context() as patch:
        patch.setattr(site.table, "commit", failing)
        patch.setattr("time.sleep", lambda _: None)
        index = site.index()
    assert not index.complete
    assert [(gap.region, "could not be stored" in gap.reason) for gap in index.gaps] == [
        (EAST, True)
    ]
    assert site.index().complete
    assert stored_references(site) == filed(site) == {stack.id}


def test_the_index_holds_no_parameter_value_and_no_bootstrap_rows(site):
    uses = template(Fn=resource("Lambda::Function", Role={"Ref": "Role"}))
    uses["Parameters"] = {"Role": {"Type": "String"}}
    site.add("Private", uses, parameters={"Role": f"arn:aws:iam::{AWAY}:role/hunter2"})
    site.add("Site", ordinary("Uploads"))
    site.index()
    rows = [row for rows in site.table._rows.values() for row in rows.values()]  # noqa: SLF001
    assert {row.key.partition for row in rows} == {f"INDEX#{HOME}", f"REF#{AWAY}"}
    assert not any(b"hunter2" in zlib.decompress(row.body) for row in rows)


def test_resources_are_listed_only_for_a_claim_that_needs_a_physical_id(site):
    site.add("Named", template(Policy=resource("S3::BucketPolicy", Bucket="named")))
    method = resource("ApiGateway::Method", RestApiId={"Ref": "Api"}, HttpMethod="GET")
    site.add("Api", template(Api=resource("ApiGateway::RestApi"), Get=method))
    own = site.add("Own", ordinary("Uploads"))
    site.index()
    calls = site.gateway.made("cloudformation:ListStackResources")
    assert [call.params["StackName"] for call in calls] == [own.id]
