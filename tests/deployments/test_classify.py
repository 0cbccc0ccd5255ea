"""Which stacks are orphans."""

import pytest

from chalicelib.deployments.classify import Declarations, StackClass
from chalicelib.model.case import Decision
from chalicelib.model.stack import APP_ID_TAG
from tests.support.values import ACCOUNT, ledger_after, minute, stack

DROPPED_B = ledger_after("A B", "A")  # at minute 1
PICKED = Decision("operator", minute(5))


def classify(subject, *ledgers, picked=None):
    return Declarations(ACCOUNT, ledgers or [DROPPED_B]).classify(subject, picked)


@pytest.mark.parametrize(
    ("subject", "status"),
    [
        pytest.param(stack("A"), StackClass.DECLARED, id="declared"),
        pytest.param(stack("A", app="blog"), StackClass.DECLARED, id="declared, whatever its tag"),
        pytest.param(stack("B", alias="A"), StackClass.DECLARED, id="renamed by an alias"),
        pytest.param(stack("B"), StackClass.ORPHANED, id="dropped"),
        pytest.param(stack("B", app=None), StackClass.ORPHANED, id="dropped and untagged"),
        pytest.param(stack("Z", None, alias="B"), StackClass.ORPHANED, id="dropped by its alias"),
        pytest.param(stack("B", app="blog"), StackClass.UNCLAIMED, id="tagged as another app's"),
        pytest.param(stack("B", created=minute(1)), StackClass.UNCLAIMED, id="made since the drop"),
        pytest.param(stack("B@eu-west-1"), StackClass.UNCLAIMED, id="a namesake in another region"),
        pytest.param(stack("b", app=None), StackClass.FOREIGN, id="names differ by case"),
        pytest.param(stack("B", parent_id=stack("A").id), StackClass.NESTED, id="nested"),
        pytest.param(stack("Z", updated=minute(2)), StackClass.UNCLAIMED, id="someone deploys it"),
        pytest.param(
            stack("Z", None, parameters={"BootstrapVersion": "x"}), StackClass.UNCLAIMED, id="CDK's"
        ),
    ],
)
def test_a_stacks_status(subject, status):
    assert classify(subject).status is status


def test_a_namesake_in_another_account_is_not_dropped():
    assert not Declarations("222222222222", [DROPPED_B]).classify(stack("B")).is_orphan


@pytest.mark.parametrize("order", [1, -1])
def test_any_apps_declaration_outranks_a_drop_and_a_pick(order):
    ledgers = [DROPPED_B, ledger_after("pending: B", app="blog")][::order]
    assert classify(stack("B"), *ledgers, picked=PICKED).status is StackClass.DECLARED


@pytest.mark.parametrize(
    "subject",
    [
        stack("CDKToolkit"),
        stack("StackSet-baseline-6e84f2e0-f223-4b38-ac9c-d7a7ac2e8ef4"),
        stack("AWSControlTowerBP-BASELINE-CONFIG"),
        stack(f"SC-{ACCOUNT}-pp-abcdef"),
        stack("awseb-e-abcdef-stack"),
        stack("awseb-e-abcdef-immutable-stack"),
        stack("amplify-site-main-123456"),
        stack("amplify-site-dev-20190712144240"),
        stack("amplify-d3o849eq3fpd4i-main-branch-78015d9ec2"),
        stack("amplify-site-ann-sandbox-78015d9ec2"),
        stack("amplify-site-main", tags={APP_ID_TAG: "shop", "created-by": "amplify"}),
        stack("Site", tags={APP_ID_TAG: "shop", "amplify:deployment-type": "branch"}),
        stack(
            "amplify-site-dev-a1b2c",
            parameters=dict.fromkeys(
                ("DeploymentBucketName", "AuthRoleName", "UnauthRoleName"), ""
            ),
        ),
        stack("CDKToolkit-own", outputs={"BucketName": "b", "BucketDomainName": "b.example"}),
        stack("cdk-janitor"),
        stack("Bootstrap", outputs={"BootstrapVersion": "28"}),
        stack("Tidy", outputs={"CdkJanitorComponent": "hub"}),
        stack("Env", tags={APP_ID_TAG: "shop", "elasticbeanstalk:environment-id": "e-1"}),
    ],
    ids=lambda subject: subject.name,
)
def test_a_platform_stack_outranks_a_drop_and_a_pick(subject):
    ledger = ledger_after(f"A {subject.name}", "A")
    assert classify(subject, ledger, picked=PICKED).status is StackClass.PLATFORM


@pytest.mark.parametrize(
    "name",
    [
        "amplify-hosting",
        "amplify-infra-stack-prod",
        "awseb-alarms",
        "AWSControlTowerHooks",
        "CDKToolkitCleaner",
        "StackSet-admin",
        f"SC-{ACCOUNT}-pp-own-tools",
    ],
)
def test_a_name_that_only_begins_like_a_services_spares_no_apps_stack(name):
    ledger = ledger_after(f"A {name}", "A")
    assert classify(stack(name), ledger).is_orphan
    assert classify(stack(name, tags={}, parameters={"BootstrapVersion": "v"}), ledger).is_orphan
    assert classify(stack(name, tags={}), ledger).status is StackClass.PLATFORM


def test_a_tagged_stranger_is_never_declared_until_someone_picks_it():
    assert classify(stack("Z")).is_never_declared
    picked = classify(stack("Z"), picked=PICKED)
    assert (picked.is_orphan, picked.is_never_declared) == (True, False)


def test_a_pending_manifest_makes_no_stranger_an_orphan():
    assert classify(stack("Z"), ledger_after("pending: A")).status is StackClass.UNCLAIMED


def test_the_newest_of_several_drops_names_the_deployment():
    later = ledger_after("B", "B", "retirement:", deployment="pr-2")
    standing = classify(stack("B"), DROPPED_B, later)
    assert (standing.deployment, standing.dropped_by) == ("pr-2", ("shop/default", "shop/pr-2"))


@pytest.mark.parametrize(
    "marks",
    [{"parameters": {"TrustedAccounts": ""}}, {"description": "The CDK Toolkit Stack. It was..."}],
)
def test_any_one_mark_of_a_bootstrap_stack_is_enough(marks):
    assert classify(stack("B", **marks)).status is StackClass.PLATFORM


@pytest.mark.parametrize(
    ("marks", "status"),
    [
        ({"parameters": {"AssetParameters12": ""}}, StackClass.UNCLAIMED),
        ({"role_arn": f"arn:aws:iam::{ACCOUNT}:role/cdk-q-cfn-exec-role-x"}, StackClass.UNCLAIMED),
        ({"parameters": {"Size": ""}}, StackClass.FOREIGN),
    ],
)
def test_an_untagged_stack_is_listed_if_cdk_made_it(marks, status):
    assert classify(stack("Z", None, **marks)).status is status


def test_a_stack_that_only_another_app_dropped_is_an_orphan_only_if_picked():
    ledgers = [ledger_after("A B", "A", app="blog"), ledger_after("C")]
    assert classify(stack("B"), *ledgers).status is StackClass.UNCLAIMED
    picked = classify(stack("B"), *ledgers, picked=PICKED)
    assert (picked.app_id, picked.drops, picked.declared_until) == ("shop", (), minute(1))


@pytest.mark.parametrize(
    ("subject", "picked", "reason"),
    [
        (stack("A", app="blog"), None, "shop/default declares it"),
        (stack("Z"), None, "it is tagged as shop's, and no manifest has named it"),
        (stack("Z"), PICKED, "operator retired it"),
        (stack("Z@eu-west-1"), None, "no manifest of its app speaks for it"),
    ],
)
def test_a_standing_names_the_app_that_rules_and_pauses_go_by(subject, picked, reason):
    standing = classify(subject, picked=picked)
    assert (standing.app_id, standing.reason) == ("shop", reason)
