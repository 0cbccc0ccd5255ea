"""A misspelt type or property would switch a check off silently, so cfn-lint's schemas judge."""

import json
import re
from importlib.resources import files
from pathlib import Path

import pytest
from cfnlint.helpers import valid_snapshot_types
from cfnlint.schema import PROVIDER_SCHEMA_MANAGER as SCHEMAS

from chalicelib.references.holdings import identifying_properties
from chalicelib.resources import types

RECORDS = {kind: it for kind, it in types.catalog().types.items() if not types.is_custom(kind)}
STATELESS = {kind for kind, it in RECORDS.items() if it.stateless}


def properties(kind):
    return SCHEMAS.get_resource_schema("us-east-1", kind).schema["properties"].keys()


def test_every_type_that_we_name_exists():
    source = "".join(path.read_text() for path in Path(types.__file__).parent.rglob("*.py"))
    ours = {*RECORDS, *re.findall(r'"(AWS::\w+::\w+)"', source)}
    assert ours - set(SCHEMAS.get_resource_types("us-east-1")) <= {types.METADATA}


@pytest.mark.parametrize("kind", sorted(filter(identifying_properties, RECORDS)))
def test_every_identifying_property_exists(kind):
    assert identifying_properties(kind) <= properties(kind)


def test_every_other_property_that_a_record_names_exists():
    for kind, it in RECORDS.items():
        names = {it.cluster_property, it.relays}
        names.update(re.findall(r"`(\w+)`", it.data_if.manual) if it.data_if else ())
        names.update((it.switch.container, it.switch.declared_off[0]) if it.switch else ())
        assert all(name in properties(kind) for name in names if name), kind


def test_snapshots_are_expected_only_where_cloudformation_takes_them():
    assert set(valid_snapshot_types) == {kind for kind, it in RECORDS.items() if it.takes_snapshots}


def test_what_cfn_lint_calls_stateful_is_not_on_our_stateless_list():
    spec = files("cfnlint") / "data/AdditionalSpecs/StatefulResources.json"
    stateful = json.loads(spec.read_text())["ResourceTypes"].keys()
    # A nested stack is judged by its own resources, and these instances by their cluster.
    assert stateful & STATELESS == {
        "AWS::CloudFormation::Stack",
        "AWS::DocDB::DBInstance",
        "AWS::Neptune::DBInstance",
    }


def test_a_stateless_type_that_can_be_protected_is_asked_about_it():
    known = STATELESS - {types.METADATA}
    protectable = {k for k in known if properties(k) & set(types.PROTECTION_PROPERTIES)}
    assert [kind for kind in protectable if not RECORDS[kind].protection] == []
