"""What a deletion would do to a stack's own resources, and what it would put at risk."""

import json

import pytest

from chalicelib.model.forecast import Probed
from chalicelib.model.stack import LiveResource
from chalicelib.model.thing import Thing
from chalicelib.references.keys import doomed_keys, keys_of_kept_data
from chalicelib.references.risks import risks_of
from chalicelib.resources.forecast import forecast_of
from chalicelib.resources.templates.resolve import Neighbours
from chalicelib.resources.tree import Tree, TreeMember
from tests.support.inspection import tree_findings
from tests.support.resources import resource, template
from tests.support.values import ACCOUNT, REGION, stack

UNPROBED = Probed(protection={})
ROLE = f"arn:aws:iam::{ACCOUNT}:role/exec"
KEY = f"arn:aws:kms:{REGION}:{ACCOUNT}:key/key"
TABLE = resource("DynamoDB::Table")
CLEAN_UP = json.dumps({"action": "deleteThing", "parameters": {"Name": "elsewhere"}})


def forecast(live=None, **resources):
    """A resource's physical id is its logical id in lower case, unless live gives (id, status)."""
    listed = (
        LiveResource(
            name, entry["Type"], *(live or {}).get(name, (name.lower(), "CREATE_COMPLETE"))
        )
        for name, entry in resources.items()
    )
    text = json.dumps(template(**resources))
    root = TreeMember(
        stack=stack("B", role_arn=ROLE), path="", template=text, resources=tuple(listed)
    )
    return forecast_of(Tree(members=(root,)), Neighbours([]))


def retention(group, **more):
    return resource("Custom::LogRetention", LogGroupName=group, RemovalPolicy="destroy", **more)


@pytest.mark.parametrize(
    ("resources", "concerns"),
    [
        *(
            ({"It": resource("SNS::Topic", DeletionProtection=word)}, "protected:It")
            for word in ("yes", "ON", "ACTIVE", "Enabled")
        ),
        *(
            (
                {
                    "It": resource(
                        "SNS::Topic",
                        Replicas=[{"Region": region, "DeletionProtectionEnabled": True}],
                    )
                },
                concerns,
            )
            for region, concerns in (("eu-west-1", "protected:It"), (REGION, ""))
        ),
        ({"It": resource("CertificateManager::Certificate")}, ""),
        ({"ACertificateRequestorResource": resource("CloudFormation::CustomResource")}, ""),
        (
            {"ACertificateRequestorResource": resource("Custom::Any", CleanupRecords="true")},
            "data-loss:ACertificateRequestorResource",
        ),
        ({"Fn": resource("Lambda::Function"), "It": retention("/aws/lambda/fn")}, "log-loss:It"),
        (
            {"Fn": resource("Lambda::Function"), "It": retention("/aws/lambda/fn2")},
            "shared-resource:It",
        ),
        (
            {
                "Fn": resource("Lambda::Function"),
                "It": retention("/aws/lambda/fn", LogGroupRegion="eu-west-1"),
            },
            "shared-resource:It",
        ),
        ({"Fn": resource("SNS::Topic"), "It": retention("Nonefn")}, "shared-resource:It"),
        ({"It": resource("Custom::AWS", Delete=CLEAN_UP)}, "data-loss:It shared-resource:It"),
        ({"It": resource("Custom::AWS", Delete=CLEAN_UP, Create="{}")}, "data-loss:It"),
        ({"It": resource("Custom::AWS", Delete=CLEAN_UP, Update="{}")}, "data-loss:It"),
    ],
)
def test_a_finding_names_its_subjects_so_that_consent_covers_no_others(resources, concerns):
    found = [
        f
        for f in tree_findings(forecast(**resources), UNPROBED, [], [], [])
        if f.severity != "note"
    ]
    assert {concern for finding in found for concern in finding.concerns} == set(concerns.split())
    assert all(
        subject in f.message for f in found if f.code != "log-loss" for subject in f.subjects
    )


@pytest.mark.parametrize(
    ("physical_id", "status", "fates"),
    [
        ("t", "CREATE_COMPLETE", ["destroyed"]),
        ("t", "CREATE_FAILED", ["destroyed"]),
        (None, "CREATE_IN_PROGRESS", ["destroyed"]),
        ("t", "DELETE_SKIPPED", ["retained"]),
        (None, "CREATE_FAILED", []),
        (None, "DELETE_SKIPPED", []),
        ("t", "DELETE_COMPLETE", []),
    ],
)
def test_only_what_exists_has_a_fate(physical_id, status, fates):
    found = forecast({"It": (physical_id, status)}, It=TABLE).fates(UNPROBED)
    assert [(r.fate, r.physical_id, r.holds_data, r.emptied) for r in found] == [
        (fate, physical_id, True, False) for fate in fates
    ]


@pytest.mark.parametrize(
    "properties", [{"Encryption": KEY}, {"KmsKey": "key"}, {"MasterKeyId": "key"}], ids=str
)
def test_kept_data_needs_the_key_that_it_names_in_any_way(properties):
    [need] = keys_of_kept_data(forecast(It=resource("S3::Bucket", "Retain", **properties)))
    assert (need.key, need.source) == (Thing(ACCOUNT, REGION, "kms:key/key").key, "It")


@pytest.mark.parametrize(("target", "doomed"), [("key", True), ("another", False)])
def test_an_alias_is_doomed_only_with_its_own_key(target, doomed):
    alias = resource("KMS::Alias", "Retain", AliasName="alias/a", TargetKeyId=target)
    keys = doomed_keys(forecast(Key=resource("KMS::Key"), Alias=alias))
    assert (Thing(ACCOUNT, REGION, "kms:alias/a") in keys) is doomed


def test_a_groups_later_records_and_a_generated_name_are_at_risk_too():
    records = [{"Name": "a.com", "Type": "A", "SetIdentifier": "1"}, {"Name": "b.com", "Type": "A"}]
    group = resource("Route53::RecordSetGroup", HostedZoneId="public", RecordSets=records)
    zone = resource("Route53::HostedZone", Name="b.com")
    found = risks_of(forecast(Group=group, Public=zone, Jobs=resource("SQS::Queue")))
    risks = {s.reference.key: (s.reference.source, s.shares, s.orders) for s in found}
    assert risks[Thing(ACCOUNT, "", "host b.com").key] == ("Group", False, False)
    assert Thing(ACCOUNT, "", "host a.com").key not in risks
    assert risks[Thing(ACCOUNT, REGION, "resource sqs:jobs").key] == ("Jobs", True, True)


def test_a_handlers_logs_are_matched_to_a_resource_whose_id_is_an_arn():
    live = {"Api": (f"arn:aws:appsync:{REGION}:{ACCOUNT}:apis/abc", "CREATE_COMPLETE")}
    found = forecast(
        live, Api=resource("AppSync::GraphQLApi"), It=retention("/aws/appsync/apis/abc")
    )
    assert [erasure.target.path for erasure in found.erasures] == ["Api"]


def test_a_resource_may_be_missing_from_the_template_or_under_a_false_condition_from_the_listing():
    written = template(Never=TABLE | {"Condition": "C"}) | {
        "Conditions": {"C": {"Fn::Equals": ["a", "b"]}}
    }
    left_over = (LiveResource("Old", TABLE["Type"], "old", "DELETE_FAILED"),)
    root = TreeMember(stack=stack("B"), path="", template=json.dumps(written), resources=left_over)
    parts = forecast_of(Tree(members=(root,)), Neighbours([])).parts
    assert [(part.path, part.fate) for part in parts] == [("Old", "destroyed")]


def test_a_key_is_at_risk_under_its_own_path_even_by_an_alias_that_stays():
    alias = resource("KMS::Alias", "Retain", AliasName="alias/a", TargetKeyId="key")
    risks = risks_of(forecast(Key=resource("KMS::Key"), Alias=alias))
    sources = {risk.reference.key: risk.reference.source for risk in risks}
    assert sources[Thing(ACCOUNT, REGION, "kms:alias/a").key] == "Key"
