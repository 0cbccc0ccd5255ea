import json
import shutil

import pytest

from chalicelib.cdk.assembly import read_assembly
from orgsim.world import APP_ID_TAG, HUB_ACCOUNT, Stack
from tests.support.resources import FIXTURES, resource, template

SHOP = {APP_ID_TAG: "shop"}
PLAIN = template(Topic=resource("SNS::Topic"))
DATA = template(Orders=resource("EC2::Volume", "Retain"))
PLACE = (HUB_ACCOUNT, "us-east-1")


@pytest.fixture
def assembly(project):
    def write(**templates):
        out, artifacts = project / "cdk.out", {}
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        for name, body in templates.items():
            (out / f"{name}.json").write_text(json.dumps(body))
            artifacts[name] = {
                "type": "aws:cloudformation:stack",
                "environment": f"aws://{HUB_ACCOUNT}/us-east-1",
                "properties": {"templateFile": f"{name}.json", "tags": SHOP},
            }
        (out / "manifest.json").write_text(json.dumps({"version": "36", "artifacts": artifacts}))
        return out

    return write


@pytest.fixture(params=[(), ("--no-hub",)], ids=["hub", "no hub"])
def diff(request, cli, hub, assembly):
    """Old and its Twin are deployed and published."""
    for name in ("Twin", "Old"):
        hub.add(Stack(*PLACE, name, SHOP, DATA, physical_ids={"Orders": f"vol-{name}"}))
    assert cli("publish", assembly(Twin=DATA, Old=DATA)).status == 0
    return lambda out, *options: cli("diff", out, *request.param, *options)


def renames(result):
    [orphan] = result.json["orphans"]
    return [(each["stack_name"], each["starts_empty"]) for each in orphan["renamed"]]


def test_every_form_tells_of_a_rename(diff, assembly):
    out = assembly(Twin=DATA, New=DATA)
    assert renames(diff(out, "--json")) == [("New", ["Orders"])]
    said = f"renamed to New ({HUB_ACCOUNT}/us-east-1), which starts without the data in Orders"
    assert said in diff(out).stdout
    assert said in diff(out, "--markdown").stdout


def test_an_unrelated_new_stack_is_no_rename(diff, assembly):
    assert renames(diff(assembly(Twin=DATA, New=PLAIN), "--json")) == []


@pytest.mark.parametrize(("volume", "found"), [("vol-Old", []), ("vol-2", [("New", ["Orders"])])])
def test_a_new_stack_that_is_deployed_may_have_taken_the_data(diff, hub, assembly, volume, found):
    hub.add(Stack(*PLACE, "New", SHOP, DATA, physical_ids={"Orders": volume}, created=hub.now()))
    assert renames(diff(assembly(Twin=DATA, New=DATA), "--json")) == found


@pytest.mark.parametrize(("inner", "found"), [(DATA, [("New", ["Orders"])]), (PLAIN, [])])
def test_nested_templates_are_compared(diff, assembly, inner, found):
    nested = resource("CloudFormation::Stack") | {"Metadata": {"aws:asset:path": "inner.json"}}
    out = assembly(Twin=DATA, New=template(Db=nested))
    (out / "inner.json").write_text(json.dumps(inner))
    assert renames(diff(out, "--json")) == found


def test_a_stack_is_empty_when_the_cdk_cli_would_skip_it(assembly):
    [file] = (FIXTURES / "faults/reports").glob("r60-*/Placeholder.template.json")
    out = assembly(
        Placeholder=json.loads(file.read_text()),
        Hollow=template(),
        Counted=template(CDKMetadata=resource("CDK::Metadata")),
        Api=PLAIN,
    )
    declared = read_assembly(out).manifest().stacks
    assert {stack.key.name for stack in declared if stack.empty} == {"Placeholder", "Hollow"}
