"""A misspelt type or property would switch a check off silently, so cfn-lint's schemas judge."""

import json
import re
from importlib.resources import files
from inspect import getsource

import pytest
from cfnlint.helpers import valid_snapshot_types
from cfnlint.schema import PROVIDER_SCHEMA_MANAGER as SCHEMAS

from chalicelib.references.holdings import identifying_properties
from chalicelib.resources import probes, types

NAMED = set(re.findall(r'"(AWS::\w+::\w+)"', getsource(types) + getsource(probes)))


def properties(kind):
    return SCHEMAS.get_resource_schema("us-east-1", kind).schema["properties"].keys()


def test_every_type_that_we_name_exists():
    ours = NAMED | types.STATELESS | types.SNAPSHOT_CAPABLE | types.ATTACHMENTS | types.QUALIFIERS
    assert ours - set(SCHEMAS.get_resource_types("us-east-1")) <= {types.METADATA}


@pytest.mark.parametrize(
    "kind",
    sorted(
        kind
        for kind in {*types.SETTINGS, *types.OWN_NAME, types.RECORD, types.RECORD_GROUP}
        if not types.is_custom(kind)
    ),
)
def test_every_identifying_property_exists(kind):
    assert identifying_properties(kind) <= properties(kind)


def test_every_property_that_makes_a_type_stateful_exists():
    assert all(name in properties(kind) for kind, name in types.STATEFUL_WITH.items())


def test_snapshots_are_expected_only_where_cloudformation_takes_them():
    assert set(valid_snapshot_types) == types.SNAPSHOT_CAPABLE


def test_what_cfn_lint_calls_stateful_is_not_on_our_stateless_list():
    spec = files("cfnlint") / "data/AdditionalSpecs/StatefulResources.json"
    stateful = json.loads(spec.read_text())["ResourceTypes"].keys()
    # A nested stack is judged by its own resources, and these instances by their cluster.
    assert stateful & types.STATELESS == {
        "AWS::CloudFormation::Stack",
        "AWS::DocDB::DBInstance",
        "AWS::Neptune::DBInstance",
    }


def test_a_stateless_type_that_can_be_protected_is_asked_about_it():
    known = types.STATELESS - {types.METADATA}
    protectable = {k for k in known if properties(k) & set(types.PROTECTION_PROPERTIES)}
    assert protectable <= probes.PROTECTION.keys()
