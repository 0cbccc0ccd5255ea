"""Is it an orphan? Where a stack stays, the story goes on to show what would make it go."""

from datetime import timedelta

import pytest

from chalicelib.errors import BadInputError, NotFoundError
from chalicelib.jobs.views import list_deployments
from chalicelib.model.manifest import Kind
from chalicelib.scan.store import load_unclaimed
from tests.support.org import PROD

DAY = timedelta(days=1)


def test_a_dropped_stack_is_quarantined_and_then_deleted_in_a_later_run(org):
    org.policy({"quarantine": "0s"})
    org.deploy("A B C")
    assert org.deploy("A B").dropped == (org.key("C"),)
    org.sweep()
    assert (org.cases(), org.deleted) == ({"C": "quarantined"}, [])
    org.sweep(2)
    assert (org.cases(), org.deleted) == ({"C": "deleted"}, ["C"])
    assert org.world.writes == [("DeleteStack", org["C"])]


@pytest.mark.parametrize("after", ["Api Db", "Api Db dev/Qa-Api"], ids=["removed", "renamed"])
def test_a_stage_that_goes_is_a_mass_drop_once_the_last_wave_has_published(org, after):
    org.deploy("Api Db dev/Test-Api@eu-west-1")
    org.begin(after)
    org.sweep()
    assert org.cases() == {}
    org.deploy(after, replace=True)
    org.sweep(2)
    assert (org.codes("dev/Test-Api@eu-west-1"), org.deleted) == ({"mass-drop"}, [])
    org.approve("dev/Test-Api@eu-west-1")
    org.sweep()
    assert org.deleted == ["Test-Api"]


def test_nothing_is_an_orphan_while_a_deploy_waits_at_a_gate(org):
    org.deploy("Api Worker")
    org.begin("Api")
    org.wait(days=20)
    org.sweep(2)
    assert org.cases() == {}
    org.deploy("Api")
    org.sweep(2)
    assert org.deleted == ["Worker"]


def test_a_revert_releases_a_stack_at_once_and_clears_its_approvals(org):
    org.policy({"approvals": 1})
    org.deploy("Api Worker")
    org.deploy("Api")
    org.sweep()
    org.approve("Worker")
    assert org.begin("Api Worker").released == (org["Worker"].id,)
    assert (org.case("Worker").state, org.case("Worker").approvals) == ("released", ())
    org.sweep(2)
    org.deploy("Api")
    org.sweep(2)
    assert (org.cases(), org.deleted) == ({"Worker": "quarantined"}, [])


@pytest.mark.parametrize("declared_first", [True, False])
def test_a_stack_that_another_app_declares_stays(org, declared_first):
    org.deploy("Api Queue")
    if declared_first:
        org.deploy("Site Queue", "blog")
    org.deploy("Api")
    org.sweep()
    if not declared_first:
        org.deploy("Site Queue", "blog")
    org.sweep(2)
    assert (org.cases(), org.deleted) == ({} if declared_first else {"Queue": "released"}, [])


def test_a_copied_tag_deletes_nothing_until_an_operator_confirms_and_approves(org):
    org.create("Older")
    others = org.create("OtherAccounts@eu-west-1")
    org.deploy("Api")
    newer = org.create("Newer")
    org.sweep()
    org.approve("Older")
    org.sweep(2)
    assert (org.cases(), org.codes("Older")) == ({"Older": "quarantined"}, {"never-declared"})
    unclaimed = {stack.stack_id for stack in load_unclaimed(org.table, PROD).stacks}
    assert unclaimed == {others.id, newer.id}

    org.pick("Older")
    org.sweep(2)
    assert (org.codes("Older"), org.deleted) == ({"hand-picked"}, [])
    org.approve("Older")
    org.sweep()
    assert org.deleted == ["Older"]


def test_a_picked_stack_is_released_when_an_app_declares_it(org):
    org.create("Legacy", app=None)
    org.pick("Legacy")
    org.sweep()
    org.approve("Legacy")
    org.deploy("Legacy")
    org.sweep(2)
    assert (org.cases(), org.deleted) == ({"Legacy": "released"}, [])
    with pytest.raises(BadInputError, match="shop/default declares it"):
        org.pick("Legacy")


def test_nested_and_platform_stacks_never_get_a_case(org):
    org.create("Api-Nested", parent=org.create("Api"))
    org.create("Toolkit", outputs={"BootstrapVersion": "28"})
    org.orphan("StackSet-baseline-6e84f2e0-f223-4b38-ac9c-d7a7ac2e8ef4 Toolkit Api-Nested Worker")
    org.deploy("Api", deployment="other")
    org.sweep(2)
    assert (org.cases(), org.deleted) == ({"Worker": "deleted"}, ["Worker"])


@pytest.mark.parametrize(("alias", "deleted"), [("New", []), (None, ["Old"])])
def test_a_stack_that_the_manifest_names_by_its_alias_is_declared(org, alias, deleted):
    org.deploy("Api Old")
    org["Old"].alias = alias
    org.deploy("Api New", replace=True)
    org.sweep(2)
    assert org.deleted == deleted


@pytest.mark.parametrize("step", ["sweep", "tick"])
def test_a_new_stack_with_a_vanished_orphans_name_stays(org, step):
    old = org.orphan("Worker")
    org.sweep()
    org.destroy("Worker")
    new = org.create("Worker")
    getattr(org, step)()
    assert org.case(old).state == "gone"
    org.sweep(2)
    assert (org.case(new), org.deleted) == (None, [])


def test_an_app_that_stops_publishing_is_silent_and_loses_nothing(org):
    org.deploy("Api Db")
    org.wait(days=180)
    org.deploy("Site", "blog")
    org.sweep(2)
    silent = {view.app_id: view.silent for view in list_deployments(org.janitor())}
    assert (silent, org.cases()) == ({"shop": True, "blog": False}, {})


def test_an_abandoned_preview_goes_after_its_ttl_and_a_renewed_one_stays(org):
    org.begin("Pr1-Api Pr1-Web", deployment="pr-1", ttl=3 * DAY)
    org.create("Pr1-Api", status="ROLLBACK_COMPLETE")
    org.deploy("Pr2-Api", deployment="pr-2", ttl=3 * DAY)
    org.wait(2 * DAY)
    org.begin("Pr2-Api", deployment="pr-2")
    org.sweep(2)
    assert org.cases() == {}
    org.wait(2 * DAY)
    org.sweep(2)
    assert (org.cases(), org.deleted) == ({"Pr1-Api": "deleted"}, ["Pr1-Api"])


def test_a_base_stack_outlives_the_last_preview_that_declared_it(org):
    org.deploy("Base Pr1", deployment="pr-1", ttl=DAY)
    org.deploy("Base Pr2", deployment="pr-2", ttl=3 * DAY)
    for _ in range(2):
        org.wait(2 * DAY)
        org.sweep(2)
    assert (org.codes("Base"), org.deleted) == ({"contested"}, ["Pr1", "Pr2"])


def test_an_empty_manifest_is_refused_and_the_earlier_one_stands(org):
    org.deploy("Api")
    with pytest.raises(BadInputError, match="no stacks"):
        org.publish("")
    org.sweep(2)
    assert org.cases() == {}
    org.retire()
    org.sweep(2)
    assert org.deleted == ["Api"]


def test_an_older_deploy_that_publishes_last_drops_nothing(org):
    org.begin("Api")
    org.begin("Api X")
    org.deploy("Api X")
    receipt = org.deploy("Api")
    org.sweep(2)
    assert (receipt.late, receipt.dropped, org.cases()) == (True, (), {})


def test_a_dropped_stack_whose_tag_was_stripped_needs_a_person(org):
    org.deploy("Api Worker")
    org.update("Worker", tags={"team": "payments"})
    org.deploy("Api")
    org.sweep(2)
    assert (org.codes("Worker"), org.deleted) == ({"untagged"}, [])
    org.approve("Worker")
    org.sweep()
    assert org.deleted == ["Worker"]


def test_a_renamed_stack_stays_until_its_replacement_is_healthy(org):
    org.deploy("Api Old")
    org.begin("Api New")
    org.create("New", status="ROLLBACK_COMPLETE")
    org.publish("Api New")
    org.sweep()
    org.approve("Old")
    org.sweep(2)
    assert "New" in org.findings("Old")["replacement-pending"]
    assert org.deleted == []
    org.destroy("New")
    org.deploy("Api New")
    org.sweep()
    assert org.deleted == ["Old"]


def test_delete_first_and_an_approval_clear_the_way_for_a_replacement(org):
    org.deploy("Api Old")
    org.publish("Api New", kind=Kind.DELETE_FIRST)
    org.sweep(2)
    assert (org.codes("Old"), org.deleted) == ({"delete-first"}, [])
    org.approve("Old")
    org.sweep()
    assert org.deleted == ["Old"]


def test_publishing_a_stack_that_is_being_deleted_is_recorded_and_says_so(org):
    org.create("Worker", deletion_seconds=3600)
    org.orphan("Worker")
    org.sweep(2, wait=timedelta(0))
    receipt = org.begin("Worker")
    assert (receipt.deleting, receipt.added) == ((org["Worker"].id,), (org.key("Worker"),))


def test_a_mistyped_deployment_cannot_be_retired(org):
    org.deploy("Api", deployment="pr-1")
    with pytest.raises(NotFoundError, match="never published"):
        org.retire(deployment="pr1")
