"""The resources that are recognized by more than their type."""

import pytest

from chalicelib.model.thing import Thing
from chalicelib.references.holdings import holdings_of
from chalicelib.resources import types
from chalicelib.resources.types import type_of
from tests.support.parts import part
from tests.support.values import ACCOUNT, stack

UNTYPED = "AWS::CloudFormation::CustomResource"
REQUESTOR = "SiteCertificateRequestorResource1A"


@pytest.mark.parametrize(
    ("kind", "logical_id", "custom", "certificate"),
    [
        ("AWS::CertificateManager::Certificate", "Site", False, True),
        (UNTYPED, REQUESTOR, True, True),
        (UNTYPED, "Site", True, False),
        ("Custom::Mine", "Site", True, False),
        ("AWS::DynamoDB::Table", REQUESTOR, False, False),
    ],
)
def test_only_a_custom_resource_is_a_certificate_by_its_name(kind, logical_id, custom, certificate):
    assert (types.is_custom(kind), types.is_certificate(kind, logical_id)) == (custom, certificate)


def test_a_replica_is_kept_only_if_its_handler_is_told_to_skip_it():
    def deletes(properties):
        kind = "Custom::DynamoDBReplica"
        return type_of(kind).data_if.holds(part("It", kind, **properties), None)

    assert not deletes({"SkipReplicaDeletion": "true"})
    assert deletes({"SkipReplicaDeletion": "false"})
    assert deletes({})


def test_an_inline_policy_is_known_by_its_holder_and_name_in_every_region():
    [holding] = holdings_of("AWS::IAM::Policy", {"Roles": ["app"], "PolicyName": "p"}, stack("B"))
    assert holding.thing == Thing(ACCOUNT, "", "inline role policy app p")
