"""What deleting costs, and that the savings hide nothing. The workloads are the benchmark's."""

from dataclasses import replace
from datetime import timedelta

import pytest

from bench import flow
from chalicelib.deployments import markers
from chalicelib.deployments.store import (
    DEPLOYMENT,
    DROPPED_IN,
    RETIRED,
    load_ledger,
    load_manifest,
    save_ledger,
)
from chalicelib.jobs import publish
from chalicelib.jobs.report import take_snapshot
from chalicelib.jobs.status import read_status
from chalicelib.model.manifest import DeclaredStack, Kind, Manifest
from chalicelib.model.stack import StackKey
from chalicelib.table.memory import MemoryTable
from chalicelib.table.rows import ANY, Key, Put
from tests.promises.hooks import COMMIT, HookedTable, once, records
from tests.promises.trouble import MOMENTS, listing_nothing
from tests.stories.test_deletion import reading
from tests.support.org import NO_LIMITS, PROD, Org
from tests.support.resources import resource, template
from tests.support.service import Service

LISTING = "cloudformation:DescribeStacks"


@pytest.fixture
def org():
    return Org(table=HookedTable(MemoryTable()))


@pytest.fixture
def service(org, monkeypatch):
    return Service(org, monkeypatch)


def test_a_retired_preview_costs_at_most_15_calls():
    assert flow.previews(40) <= 15


def test_a_busy_publisher_delays_no_deletion():
    assert flow.ticks_beside_a_publisher(8) == flow.ticks_beside_a_publisher(8, busy=False)


def test_a_deletion_reads_no_more_after_many_retirements():
    assert flow.units_after_retirements(150) <= flow.units_after_retirements(0) + 5 < 200


def test_a_deletion_from_a_wide_deployment_costs_under_30_calls():
    assert flow.calls_across_places(40) < 30


def test_a_chain_goes_as_fast_across_accounts():
    assert flow.minutes_for_a_chain(5, ["prod", "dev"]) == flow.minutes_for_a_chain(5, ["prod"])


# Drops


def retire(service, deployment):
    end = Manifest(app_id="shop", deployment=deployment, stacks=(), kind=Kind.RETIREMENT)
    service.hub().publish(end)


@pytest.fixture
def previews(org, service):
    org.policy({"quarantine": "1d"})
    for name in "ABC":
        org.deploy(name, deployment=name)
    service.sweep()


def test_the_first_of_a_burst_of_retirements_is_judged_at_once_and_the_rest_by_the_tick(
    org, service, previews
):
    for name in "ABC":
        retire(service, name)
        service.drain()
    assert org.cases().keys() == {"A"}
    service.tick()
    assert org.cases().keys() == set("ABC")
    org.gateway.calls.clear()
    service.tick()
    assert org.gateway.made("cloudformation:*") == []


def test_a_retirement_that_comes_while_drops_are_judged_is_not_lost(org, service, previews):
    retire(service, "A")
    once(org.table.before, lambda call: records(call, "opened"), lambda: retire(service, "B"))
    service.drain()
    service.tick()
    assert org.cases().keys() == {"A", "B"}


def test_a_drop_outside_the_organization_leaves_no_work_for_ticks(org, service):
    far = DeclaredStack(StackKey("999999999999", "us-east-1", "Far"))
    service.hub().publish(Manifest(app_id="shop", deployment="far", stacks=(far,)))
    retire(service, "far")
    assert org.table.query(DROPPED_IN)
    service.drain()
    assert org.table.query(DROPPED_IN) == []


def test_dropping_a_consumer_lifts_the_block_on_what_it_uses(org, service):
    org.policy({"quarantine": "1d"})
    org.create("Api", template=reading(org.orphan("Db", "data")))
    org.deploy("Api", deployment="api")
    service.sweep()
    service.sweep()
    assert org.codes("Db") == {"in-use"}
    retire(service, "api")
    service.drain()
    assert (org.codes("Db"), org.case("Db").consumers) == (set(), (org["Api"].id,))


# Publishes and the commit


@pytest.fixture
def due(org, monkeypatch):
    """With no release, the commit's own conditions are all that can save the stack."""
    monkeypatch.setattr(publish, "_release", lambda *_: [])
    org.orphan("Old")
    org.deploy("Blog", "blog")
    org.sweep()
    org.gateway.calls.clear()


def race(org, moment, rival):
    hooks = org.gateway.before if moment == "the act role" else org.table.before
    once(hooks, MOMENTS[moment], rival)
    org.tick()


def rechecks(org):
    return sum(call.account == PROD for call in org.gateway.made("account:ListRegions"))


at_the_last_moments = pytest.mark.parametrize("moment", ["the act role", "the deletion's commit"])


@at_the_last_moments
@pytest.mark.parametrize("app", ["shop", "blog", "new"])
def test_a_publish_that_names_the_stack_fails_the_commit(org, due, moment, app):
    race(org, moment, lambda: org.begin("Old", app))
    assert org.deleted == []


@at_the_last_moments
def test_so_does_one_that_names_its_alias(org, due, moment):
    org["Old"].alias = "Other"
    race(org, moment, lambda: org.begin("Other", "blog"))
    assert org.deleted == []


@at_the_last_moments
def test_a_publish_of_its_own_deployment_brings_another_recheck(org, due, moment):
    race(org, moment, lambda: org.publish("shop-beside-Old"))
    assert (rechecks(org), org.deleted) == (2, ["Old"])


@at_the_last_moments
def test_another_name_under_the_same_marker_voids_nothing(org, due, moment, monkeypatch):
    monkeypatch.setattr(markers, "_MARKERS", 1)
    race(org, moment, lambda: org.publish("Blog Shop", "blog"))
    assert (rechecks(org), org.deleted) == (1, ["Old"])


def test_a_publish_before_every_write_starves_no_commit(org, due):
    def publish_first(call):
        if call.action == COMMIT and records(call, "deleting"):
            org.publish("Blog", "blog")

    org.table.before.append(publish_first)
    org.tick()
    assert org.deleted == ["Old"]


def test_a_publisher_of_format_1_still_fails_the_commit(org, due, monkeypatch):
    last = [Put(Key("PUBLISH", "last"), b"", ANY)]
    monkeypatch.setattr("chalicelib.deployments.store.declaring", lambda _: last)
    race(org, "the deletion's commit", lambda: org.begin("Old", "blog"))
    assert org.deleted == []


@at_the_last_moments
@pytest.mark.parametrize(("named", "deleted"), [("Twin", []), ("Another", ["Old"])])
def test_a_publish_that_names_a_stack_taken_to_be_leaving_fails_the_commit(
    org, moment, named, deleted
):
    org.policy({"name": "slow", "match": {"apps": ["blog"]}, "quarantine": "7d"}, {})
    shared = template(Topic=resource("SNS::Topic", TopicName="shared"))
    for name, app in (("Old", "shop"), ("Twin", "blog")):
        org.create(name, app, template=shared)
        org.orphan(name, app)
    org.sweep()
    race(org, moment, lambda: org.begin(named, "new"))
    assert org.deleted == deleted


def test_naming_one_orphans_consumer_voids_no_recheck_of_another(org):
    org.orphan("Db Old")
    org.sweep()
    org.create("Api", "blog", template=reading(org["Db"]))
    org.deploy("Api", "blog")
    org.retire("blog")
    org.gateway.calls.clear()
    race(org, "the act role", lambda: org.begin("Api", "new"))
    assert (org.case("Db").consumers, org.deleted) == ((org["Api"].id,), ["Old"])
    assert rechecks(org) == 1


def test_a_manifest_of_many_names_fits_one_transaction(org):
    sizes = []
    org.table.before.append(lambda call: sizes.append(len(call.keys)))
    org.publish(" ".join(f"S{n}" for n in range(500)))
    assert max(sizes) <= 100


# Retired deployments


def working_rows(org):
    return [row.key for p in (DEPLOYMENT, f"ACCOUNT#{PROD}") for row in org.table.query(p)]


def test_a_retired_ledger_goes_with_its_stacks_and_its_history_stays(org, service):
    first = org.deploy("A").publication
    org.retire()
    service.sweep()
    assert len(working_rows(org)) == 2
    service.tick(2)
    service.sweep()
    assert (org.deleted, working_rows(org)) == (["A"], [])
    org.wait(days=30)
    service.tick()
    assert org.table.query(RETIRED) == []
    assert load_manifest(org.table, "shop", "default", first.id).publication == first
    assert {"published", "retired", "deleted"} <= {entry.action for entry in org.audit()}


def test_a_hub_whose_previews_have_all_gone_is_not_taken_for_a_new_one(org):
    org.sweep()
    assert "Onboard" in read_status(org.janitor()).next_step
    org.deploy("A")
    org.retire()
    org.sweep(3)
    org.wait(days=31)
    org.sweep()
    assert (working_rows(org), org.table.query(RETIRED)) == ([], [])
    assert read_status(org.janitor()).next_step is None
    assert take_snapshot(org.janitor()).ever_published


@pytest.mark.parametrize("describing_fails", [False, True])
def test_a_short_listing_makes_no_drop_forgotten(org, describing_fails):
    org.deploy("A")
    org.retire()
    org.world.on(LISTING, listing_nothing)
    with org.gateway.failing(LISTING, when=lambda c: describing_fails and "StackName" in c.params):
        org.sweep()
    org.world.handlers.pop(LISTING)
    org.sweep(2)
    assert org.deleted == ["A"]


def test_a_deploy_that_straggles_past_all_that_is_late_and_protects(org):
    org.begin("A")
    org.retire()
    org.sweep()
    assert working_rows(org) == []
    assert org.deploy("A").late
    org.sweep(2)
    assert (org.deleted, org.table.query(RETIRED)) == ([], [])
    org.retire()
    org.sweep(2)
    assert org.deleted == ["A"]


@pytest.mark.parametrize("days", [0, 31])
def test_a_publish_that_is_sent_again_after_all_that_is_recorded_once(org, days):
    first = org.publish("A", request_key="key")
    org.retire()
    org.sweep()
    org.wait(days=days)
    org.sweep()
    again = org.publish("A", request_key="key")
    assert (again.publication, again.declared) == (first.publication, 0)


def test_a_slow_first_publish_keeps_its_pointer_though_another_came_and_went(org):
    def come_and_go():
        org.publish("Other")
        org.retire()
        org.sweep()

    once(org.table.before, lambda call: records(call, "published"), come_and_go)
    org.publish("A")
    assert len(working_rows(org)) == 2


@pytest.mark.parametrize("way", ["command", "lambda"])
def test_a_ledger_that_an_earlier_release_emptied_goes_too(org, service, way):
    org.publish("A")
    org.retire()
    ledger = load_ledger(org.table, "shop", "default")
    save_ledger(org.table, ledger, replace(ledger, claims=(), drops={}))
    (org if way == "command" else service).sweep()
    assert working_rows(org) == []


# Wide deployments


@pytest.fixture
def wide(org):
    org.policy({"quarantine": "1h"}, limits=NO_LIMITS)
    for n in range(12):
        org.add_account(f"{300_000_000_000 + n}", f"team{n}")
    staying = " ".join(["Api", *(f"team{n}/Api" for n in range(12))])
    org.deploy(f"{staying} Old")
    org.deploy(staying)
    org.sweep()
    org.wait(hours=1)
    return staying


@pytest.mark.parametrize("seen_by", ["the early sweep", "a pending publish"])
def test_a_deploy_in_a_far_place_holds_the_orphan(org, wide, seen_by):
    if seen_by == "a pending publish":
        org.pause()
        org.sweep()
        org.resume()
        org.begin(wide)
    org.update("team7/Api", "UPDATE_IN_PROGRESS")
    org.tick()
    assert (org.codes("Old"), org.deleted) == ({"busy"}, [])
    org.update("team7/Api")
    org.wait(timedelta(minutes=10))
    org.tick()
    assert org.deleted == ["Old"]


def test_a_replacement_in_a_far_place_is_looked_for(org, wide):
    org.deploy(f"{wide} Older")
    org.publish(f"{wide} team7/New")
    org.sweep()
    assert "replacement-pending" in org.codes("Older")
    org.create("team7/New")
    org.sweep()
    assert "replacement-pending" not in org.codes("Older")


def test_a_far_place_that_cannot_be_read_holds_the_orphan(org, wide):
    with org.gateway.failing(LISTING, when=lambda call: call.account == org.accounts["team7"].id):
        org.tick()
    assert (org.codes("Old"), org.deleted) == ({"unreadable"}, [])
    org.sweep(2)
    assert org.deleted == ["Old"]
