"""Dev and prod publish under one name, and other roles publish too. What is wanted stays."""

from datetime import timedelta

import pytest

from chalicelib.errors import AwsError, NotFoundError
from chalicelib.jobs.status import read_status
from chalicelib.jobs.views import list_deployments
from chalicelib.table.memory import MemoryTable
from tests.promises.hooks import HookedTable, once, records
from tests.support.org import DEV, Org

SHARED = "Vpc Dns Logs Keys"
LAPTOP = f"arn:aws:sts::{DEV}:assumed-role/admin/ada"
DAY = timedelta(days=1)


def test_copies_from_one_commit_stay_and_a_removal_from_one_goes_unattended(org):
    org.deploy(f"{SHARED} Dev-Api Dev-Old", commit="c1")
    (kept,) = org.deploy(f"{SHARED} Prod-Api", commit="c1").kept
    assert (kept.number, kept.stacks) == (1, (org.key("Dev-Api"), org.key("Dev-Old")))
    org.sweep(2)
    assert org.cases() == {}
    org.deploy(f"{SHARED} Dev-Api", commit="c2")
    org.sweep(2)
    assert org.deleted == ["Dev-Old"]


@pytest.mark.parametrize(
    ("then", "deleted"), [("approve", ["Old"]), ("replace", ["Old"]), ("", [])]
)
def test_what_may_be_a_rename_waits_for_a_person_or_for_the_first_list(org, then, deleted):
    org.deploy(f"{SHARED} Old")
    assert org.deploy(f"{SHARED} New").may_be_a_copy
    org.sweep(2)
    assert (org.codes("Old"), org.deleted) == ({"contested"}, [])
    if then == "approve":
        org.approve("Old")
    else:
        org.deploy(f"{SHARED} {'New' if then else 'Old'}", replace=bool(then))
    org.deploy(f"{SHARED} New")
    org.sweep(2)
    assert (org.deleted, org.case("New")) == (deleted, None)


def test_a_revert_by_another_role_saves_an_approved_stack_and_is_audited(org):
    org.policy({"approvals": 1})
    org.deploy("Api Prod-Data")
    org.deploy("Api")
    org.sweep()
    org.approve("Prod-Data")
    assert org.begin("Api Prod-Data", by=LAPTOP, owner_only=True).released
    org.sweep(2)
    assert (org.cases(), org.deleted) == ({"Prod-Data": "released"}, [])
    assert ("published", LAPTOP) in {(entry.action, entry.actor) for entry in org.audit()}

    org.retire(by=LAPTOP, owner_only=True)
    org.sweep()
    org.approve("Prod-Data")
    org.sweep()
    assert org.deleted == ["Prod-Data"]


def test_a_quiet_copy_is_pointed_out_and_can_be_retired_alone(org):
    org.deploy("Api", commit="c1")
    org.deploy("Api@eu-west-1", commit="c2")
    org.wait(days=29)
    assert [copy.quiet for copy in org.deploy("Api@eu-west-1").kept] == [False]
    org.wait(days=2)
    assert [copy.quiet for copy in org.deploy("Api@eu-west-1").kept] == [True]
    assert [copy.quiet for copy in list_deployments(org.janitor())[0].copies] == [True, False]
    assert [str(quiet) for quiet in read_status(org.janitor()).quiet] == ["copy 1 of shop/default"]
    org.sweep(2)
    assert org.cases() == {}
    with pytest.raises(NotFoundError, match="no copy 3"):
        org.retire(copy=3)
    assert org.retire(copy=1).dropped == (org.key("Api"),)
    org.sweep(2)
    assert org.world.writes == [("DeleteStack", org["Api"])]


def test_a_pull_request_that_was_closed_reopened_and_closed_goes_unattended(org):
    for _ in range(2):
        org.deploy("Pr1-Api", deployment="pr-1")
        org.retire(deployment="pr-1")
    org.sweep(2)
    assert org.deleted == ["Pr1-Api"]


def test_a_ttl_ends_only_its_own_copy(org):
    org.deploy("Base Prod", commit="c1")
    org.deploy("Base Trial", commit="c1", ttl=DAY)
    org.deploy("Base Other", commit="c1", ttl=DAY)
    org.deploy("Base", by=LAPTOP, ttl=DAY)
    org.wait(2 * DAY)
    org.sweep(2)
    assert org.deleted == ["Other", "Trial"]


@pytest.mark.parametrize(
    "publishes",
    [
        ["deploy Base Prod", "begin Base Trial"],
        ["deploy Base Prod", "deploy Base Trial"],
        ["deploy Base Trial", "begin Base Prod"],
        ["deploy Base", "deploy Base Trial"],
    ],
)
def test_a_trials_ttl_never_covers_what_was_deployed_to_stay(org, publishes):
    for name in ("Base", "Prod", "Trial"):
        org.create(name, app="shop")
    for how, stacks in (each.split(maxsplit=1) for each in publishes):
        getattr(org, how)(stacks, ttl=DAY if "Trial" in stacks else None)
    org.wait(2 * DAY)
    org.sweep(2)
    assert org.deleted == ["Trial"]


def test_a_publish_that_is_sent_again_is_recorded_once_and_drops_nothing_newer():
    org = Org(table=HookedTable(MemoryTable()))
    org.deploy("Api Back")
    org.deploy("Api Old")
    org.sweep()

    def lose_the_reply():
        raise AwsError("dynamodb:TransactWriteItems", "Timeout", "no reply")

    once(org.table.after, lambda call: records(call, "published"), lose_the_reply)
    with pytest.raises(AwsError):
        org.publish("Api Back", request_key="k", replace=True)
    again = org.publish("Api Back", request_key="k", replace=True)
    assert (again.dropped, again.released) == ((org.key("Old"),), (org["Back"].id,))
    org.deploy("Api Back New")
    assert org.publish("Api Back", request_key="k", replace=True).dropped == (org.key("Old"),)
    assert [entry.action for entry in org.audit()].count("published") == 4
    assert org.publish("Api Back", request_key="another").dropped == (org.key("New"),)
