"""Situations from public reports in which what stays needs what goes, each with a quiet twin."""

import json

import pytest

from tests.support.resources import FIXTURES

IDS = {"PoolD3F588B8": "us-east-1_Ab12Cd34E", "Pool": "us-east-1_AbCdEfGhI"}
IDS |= {"Client": "4k2j5h6g7f8d9s0a1q2w3e4r5t"}


@pytest.fixture(autouse=True)
def _data_loss_is_accepted(org):
    org.policy({"accept": ["data-loss", "log-loss"]})


def tell(org, name, *, change=("", ""), retain=()):
    """Drop Old. The change is to the template that stays, and what is retained is Old's."""
    [folder] = (FIXTURES / "faults").glob(f"*/{name}*")
    for path in folder.glob("*.template.json"):
        text = path.read_text()
        if path.name.startswith("Old"):
            written = json.loads(text)
            for logical_id, definition in written["Resources"].items():
                if logical_id.startswith(retain):
                    definition["DeletionPolicy"] = "Retain"
            org.create("Old", template=written, physical_ids=dict(IDS))
        else:
            assert change[0] in text
            org.create("Stays", app=None, template=json.loads(text.replace(*change)))
    org.orphan("Old")
    org.sweep(3)


NEEDED = [
    ("r41", "shared-resource", ("5432", "5433")),
    ("r42", "shared-resource", ("5b1f0c52", "6c2e1d63")),
    ("r43", "shared-resource", ('"live"', '"next"')),
    ("r44", "in-use", ("api.example.com", "api.example.org")),
    ("r45", "in-use", ("inbound", "other")),
    ("r46", "shared-resource", ("shop", "warehouse")),
    ("r47", "shared-resource", ("shop.example.com", "blog.example.com")),
    ("control-table", "in-use", ('"parcels"', '"letters"')),
    ("needed-backup-plan", "in-use", ("daily", "weekly")),
    ("needed-cloud-map-name", "in-use", ("prices.shop", "stock.shop")),
    ("needed-jwt-audience", "in-use", ("4k2j5h", "9z8y7x")),
    ("needed-policy-of-retained-bucket", "in-use", ("parcels-site", "letters-site")),
    ("needed-table-in-variable", "in-use", ("shop-parcels", "shop-letters")),
]
STRANDED = [
    ("r53", "DbSecurityGroupC34ABFAB", ("DbSecurityGroup",)),
    ("r54", "PoolsmsRoleC3352CE6", ("PoolsmsRole",)),
    ("stuck-retained-database", "Group", ("Group", "Subnet", "Vpc")),
]


@pytest.mark.parametrize(("name", "code"), [row[:2] for row in NEEDED])
def test_a_stack_is_held_while_another_needs_it(org, name, code):
    tell(org, name)
    assert org.deleted == []
    assert "Stays" in org.findings("Old")[code]


@pytest.mark.parametrize(("name", "change"), [(name, change) for name, _, change in NEEDED])
def test_it_goes_if_the_other_needs_something_else(org, name, change):
    tell(org, name, change=change)
    assert org.deleted == ["Old"]


@pytest.mark.parametrize(("name", "part"), [row[:2] for row in STRANDED])
def test_a_stack_is_held_if_what_it_retains_needs_what_goes(org, name, part):
    tell(org, name)
    assert org.deleted == []
    assert f"needs {part} " in org.findings("Old")["shared-resource"]


@pytest.mark.parametrize(("name", "retain"), [(name, retain) for name, _, retain in STRANDED])
def test_it_goes_if_that_is_retained_too(org, name, retain):
    tell(org, name, retain=retain)
    assert org.deleted == ["Old"]


@pytest.mark.parametrize("name", ["control-clean", "false-pipeline-artifact-key"])
def test_a_stack_that_nothing_needs_goes_with_no_review(org, name):
    org.policy({"accept": []})
    tell(org, name)
    assert org.deleted == ["Old"]
