"""One stack takes another's place."""

import json

import pytest

from chalicelib.model.manifest import Kind
from tests.support.resources import FIXTURES, resource, template

TOPIC = resource("SNS::Topic")
KEPT = resource("DynamoDB::Table", "Retain")
DATA = template(Orders=KEPT, Topic=TOPIC)
LISTING = "cloudformation:ListStackResources"


def reported(report, name):
    [file] = (FIXTURES / "faults/reports").glob(f"{report}-*/{name}.template.json")
    return json.loads(file.read_text())


def rename(org, old=DATA, new=DATA, to="New", **fields):
    org.create("Old", template=old)
    org.deploy("Api Old")
    org.create(to, template=new, **fields)
    org.deploy(f"Api {to}", replace=True)


def listings_of(org, stack):
    return [call for call in org.gateway.made(LISTING) if call.params["StackName"] == org[stack].id]


@pytest.mark.parametrize("to", ["New", "New@eu-west-1", "dev/New", "dev/Old"])
def test_a_rename_that_leaves_retained_data_behind_needs_a_person(org, to):
    rename(org, to=to)
    org.sweep(2)
    assert (org.codes("Old"), org.deleted) == ({"renamed"}, [])
    assert (
        f"{org.key(to)}, which starts without the data in Orders" in org.findings("Old")["renamed"]
    )
    org.approve("Old")
    org.sweep()
    assert org.deleted == ["Old"]


@pytest.mark.parametrize("kind", ["S3::Bucket", "SQS::Queue", "EFS::FileSystem"])
@pytest.mark.parametrize("policy", ["Retain", "Delete"])
def test_accepting_data_loss_does_not_accept_a_rename(org, kind, policy):
    org.policy({"accept": ["data-loss"]})
    store = template(Store=resource(kind, policy))
    rename(org, store, store)
    org.services.filled.add(org["Old"].physical_id("Store"))
    org.sweep(2)
    assert ("renamed" in org.codes("Old"), org.deleted) == (True, [])


@pytest.mark.parametrize(
    ("new", "deleted"),
    [
        (template(Orders=resource("DynamoDB::GlobalTable")), []),
        (template(Orders2=KEPT, Topic=TOPIC, Alerts=TOPIC), []),
        (template(Invoices=KEPT, Topic=TOPIC), ["Old"]),
        (template(Orders=TOPIC), ["Old"]),
    ],
)
def test_what_counts_as_the_same_store(org, new, deleted):
    rename(org, template(Orders=KEPT, Topic=TOPIC, Alerts=TOPIC), new)
    org.sweep(2)
    assert org.deleted == deleted


@pytest.mark.parametrize(("to", "deleted"), [("New", ["Old"]), ("New@eu-west-1", [])])
def test_the_same_table_is_taken_over_only_in_the_same_place(org, to, deleted):
    rename(org, to=to, physical_ids={"Orders": "old-orders"})
    org.sweep(2)
    assert org.deleted == deleted


def test_a_stateless_rename_goes_and_its_new_stack_is_not_read(org):
    stateless = template(Topic=TOPIC, Logs=resource("Logs::LogGroup", "Retain"))
    rename(org, stateless, stateless)
    org.sweep(2)
    assert (org.deleted, listings_of(org, "New")) == (["Old"], [])


def test_a_twin_that_was_there_all_along_is_no_rename(org):
    for name in ("Old", "Twin"):
        org.create(name, template=DATA)
    org.deploy("Twin Old")
    org.deploy("Twin New", replace=True)
    org.sweep(2)
    assert org.deleted == ["Old"]


def test_data_in_nested_stacks_is_compared(org):
    for root in ("Old", "New"):
        org.create(f"{root}-Db", parent=org.create(root), logical_id=f"{root}Db", template=DATA)
        org.deploy(f"Api {root}", replace=True)
    org.sweep(2)
    assert "OldDb/Orders" in org.findings("Old")["renamed"]


def test_a_move_that_is_confirmed_later_is_a_rename(org):
    for name in ("Db", "Db@eu-west-1"):
        org.create(name, template=DATA)
        org.deploy(name)
    org.deploy("Db@eu-west-1", replace=True)
    org.sweep()
    assert "renamed" in org.codes("Db")


def test_a_second_rename_does_not_hide_the_first(org):
    rename(org)
    org.create("Newer", template=DATA)
    org.deploy("Api Newer", replace=True)
    org.sweep(2)
    assert "Newer" in org.findings("Old")["renamed"]


@pytest.mark.parametrize(("old", "codes"), [(DATA, {"renamed"}), (template(Topic=TOPIC), set())])
def test_delete_first_warns_before_the_new_stack_exists(org, old, codes):
    org.create("Old", template=old)
    org.deploy("Api Old")
    org.publish("Api New", kind=Kind.DELETE_FIRST)
    org.sweep(2)
    assert org.codes("Old") == {"delete-first", *codes}
    org.approve("Old")
    org.sweep()
    assert org.deleted == ["Old"]


def test_the_orphans_of_a_drop_share_one_reading_of_the_new_stack(org):
    for name in ("A", "B", "C", "New"):
        org.create(name, template=DATA)
    org.deploy("Api A B C")
    org.deploy("Api New")
    org.sweep()
    assert all("renamed" in org.codes(name) for name in "ABC")
    assert len(listings_of(org, "New")) == 2  # The other is the index's.


def test_a_new_stack_that_cannot_be_read_blocks(org):
    rename(org, new=template(Topic=TOPIC))
    # A nested stack that CloudFormation refuses to list.
    nested = org.create("New-Db", parent=org["New"], logical_id="Db")
    org["New"].physical_ids["Db"] = f"{nested.id}0"
    org.sweep(2)
    assert ("unreadable" in org.codes("Old"), org.deleted) == (True, [])
    org["New"].physical_ids["Db"] = nested.id
    org.sweep(2)
    assert org.deleted == ["Old"]


@pytest.mark.parametrize(
    ("status", "waits"),
    [
        ("UPDATE_ROLLBACK_COMPLETE", False),
        ("UPDATE_ROLLBACK_FAILED", True),
        ("ROLLBACK_COMPLETE", True),
    ],
)
def test_only_a_replacement_that_runs_ends_the_wait(org, status, waits):
    org.policy({"accept": ["rolled-back"]})
    rename(org, template(Topic=TOPIC))
    org.update("New", status)
    org.sweep(2)
    assert org.deleted == ([] if waits else ["Old"])


@pytest.mark.parametrize("empty", ["Placeholder", ""])
def test_an_added_stack_with_no_resources_is_neither_awaited_nor_a_swap(org, empty):
    org.create("Old", template=reported("r60", "Old"))
    org.deploy("Api Old")
    org.begin("Api Placeholder", empty=empty)
    org.publish("Api Placeholder", empty=empty)
    org.sweep(2)
    if empty:
        assert org.deleted == ["Old"]
    else:
        assert (org.codes("Old"), org.deleted) == ({"replacement-pending", "contested"}, [])


def test_only_its_own_publisher_can_say_that_a_replacement_is_empty(org):
    org.deploy("Api Old")
    org.publish("Api New", replace=True)
    org.publish("New", empty="New", by="arn:aws:sts::111111111111:assumed-role/ci-other/1")
    org.sweep(2)
    assert (org.codes("Old"), org.deleted) == ({"replacement-pending"}, [])
    org.retire(by="arn:aws:sts::111111111111:assumed-role/ci-other/1", owner_only=True)
    org.publish("Api New", empty="New")
    org.sweep(2)
    assert org.deleted == ["Old"]


def test_an_apps_own_amplify_hosting_goes_and_amplifys_backend_stays(org):
    org.create("amplify-hosting", template=reported("r58", "amplify-hosting"))
    org.orphan("amplify-hosting amplify-d3o849eq3fpd4i-main-branch-78015d9ec2")
    org.sweep(2)
    assert org.cases() == {"amplify-hosting": "deleted"}
