"""A whole suspension and restoration by `sweep`, through botocore, orgsim and the emulator."""

import csv

from chalicelib.aws.cloud import Cloud
from chalicelib.aws.gateway import BotoGateway
from chalicelib.jobs.connect import connect
from chalicelib.jobs.publish import publish
from chalicelib.model.manifest import DeclaredStack, Manifest
from chalicelib.model.stack import APP_ID_TAG, StackKey
from chalicelib.settings import Settings
from orgsim.world import HUB_ACCOUNT, Account, Stack
from tests.support.org import CI, PROD, policy_text
from tests.support.resources import resource, template

REGION = "us-east-1"
RULE = {"Name": "nightly", "EventBusName": "orders"}


def declare(*names):
    stacks = tuple(DeclaredStack(StackKey(PROD, REGION, name)) for name in names)
    manifest = Manifest(app_id="shop", stacks=stacks)
    publish(connect(Settings.from_environment()), manifest, CI, owner_only=False)


def test_sweeps_switch_a_stack_off_and_a_keep_brings_it_back(simulator, cli, tmp_path):
    world, policy, sheet = simulator.world, tmp_path / "policy.yaml", tmp_path / "cases.csv"
    world.accounts[HUB_ACCOUNT].default_regions = (REGION,)
    world.add_account(Account(PROD, "prod", default_regions=(REGION,)))
    made = {"tags": {APP_ID_TAG: "shop"}, "role_arn": CI}
    world.add(Stack(PROD, REGION, "Api", template=template(), **made))
    body = template(
        Nightly=resource("Events::Rule", **RULE),
        Worker=resource("Lambda::Function", FunctionName="worker"),
    )
    ids = {"Nightly": "orders|nightly", "Worker": "worker"}
    world.add(Stack(PROD, REGION, "Old", template=body, physical_ids=ids, **made))
    call = Cloud(BotoGateway()).member(PROD, "ci").at(REGION)
    call("events:CreateEventBus", Name="orders")
    call("events:PutRule", **RULE, EventPattern='{"source": ["shop"]}')
    image = {"PackageType": "Image", "Code": {"ImageUri": "none"}}
    call("lambda:CreateFunction", FunctionName="worker", Role=CI, **image)

    def switches():
        limit = call("lambda:GetFunctionConcurrency", FunctionName="worker")
        state = call("events:DescribeRule", **RULE)["State"]
        return state, limit.get("ReservedConcurrentExecutions")

    policy.write_text(policy_text({"suspend": True, "quarantine": "7d"}))
    assert cli("create-table").status == cli("policy", "apply", policy).status == 0
    declare("Api", "Old")
    declare("Api")
    assert (cli("sweep").status, switches()) == (0, ("ENABLED", None))
    assert (cli("sweep").status, switches()) == (0, ("DISABLED", 0))
    assert "Worker (function)" in cli("explain", "Old").stdout
    cli("report", "--output", sheet)
    [row] = csv.DictReader(sheet.read_text(encoding="utf-8-sig").splitlines())
    assert (row["account"], row["switched_off"]) == (PROD, "Nightly (rule) | Worker (function)")
    assert cli("pause", "--reason", "incident").status == 0
    assert cli("keep", "Old", "--for", "30d", "--reason", "still called").status == 0
    assert (cli("sweep").status, switches()) == (0, ("ENABLED", None))
