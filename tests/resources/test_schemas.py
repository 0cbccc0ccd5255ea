"""The data derived from CloudFormation's schemas. It need not be from the installed cfn-lint."""

import pytest

from chalicelib.resources.schemas import ProtectionFlag, Schema, derived, schema_of
from chalicelib.resources.types import catalog, type_of
from scripts.derive_schemas import TARGET, derive


def test_the_data_is_well_formed_and_small():
    schemas = [schema_of(kind) for kind in derived()]
    families = {schema.family for schema in schemas}
    assert len(schemas) > 1900
    assert TARGET.stat().st_size < 800_000
    for schema in schemas:
        assert schema.family
        assert {family for each in schema.refers.values() for family in each} <= families
        assert set(schema.parents) <= schema.refers.keys()
        assert all(flag.path and flag.on for flag in schema.protections)


@pytest.mark.slow
def test_the_script_still_reads_cfn_lints_schemas():
    facts = derive()["AWS::SES::ReceiptRule"]
    assert "ses ReceiptRuleSet" in Schema(**facts).refers["RuleSetName"]


@pytest.mark.parametrize(
    ("kind", "flag"),
    [
        ("EMR::Cluster", (["Instances", "TerminationProtected"], ["true"], False)),
        ("AppConfig::Environment", (["DeletionProtectionCheck"], ["apply"], False)),
        ("CloudTrail::EventDataStore", (["TerminationProtectionEnabled"], ["true"], True)),
        ("VerifiedPermissions::PolicyStore", (["DeletionProtection", "Mode"], ["enabled"], False)),
    ],
)
def test_protection_has_its_path_values_and_default(kind, flag):
    assert schema_of(f"AWS::{kind}").protections == [ProtectionFlag(*flag)]


def test_a_launch_template_is_not_protected_by_what_it_gives_its_instances():
    assert not schema_of("AWS::EC2::LaunchTemplate").protections


def test_a_record_is_laid_over_the_schema():
    assert type_of("AWS::Athena::WorkGroup").arn == "athena:workgroup/"
    assert type_of("AWS::Athena::WorkGroup").own_name == "Name"
    assert type_of("AWS::ApiGateway::RestApi").arn == "execute-api:"
    assert schema_of("Custom::Mine") == Schema(protections=[])


def test_a_type_that_is_found_by_name_or_address_has_an_arn():
    records = map(type_of, catalog().types)
    assert [r.name for r in records if (r.named_by or r.addresses) and not r.arn] == []
