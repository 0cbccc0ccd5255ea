"""A stack that a pipeline deploys stays, and goes once no pipeline does."""

import copy

import pytest

from tests.support.org import DEV, PROD
from tests.support.resources import resource, synthesized, template

IN_PROD = f"arn:aws:iam::{PROD}:role/deploy"


def action(name="Old", mode="CREATE_UPDATE", provider="CloudFormation", **fields):
    return {
        "ActionTypeId": {"Category": "Deploy", "Owner": "AWS", "Provider": provider},
        # The stack's service role, which does not say where the action runs.
        "Configuration": {"StackName": name, "ActionMode": mode, "RoleArn": IN_PROD},
        **fields,
    }


def pipeline(*actions):
    stages = [{"Name": "Prod", "Actions": list(actions)}]
    return template(
        Role=resource("IAM::Role"), Line=resource("CodePipeline::Pipeline", Stages=stages)
    ) | {
        "Parameters": {"Env": {"Type": "String", "Default": "Ol"}, "Secret": {"Type": "String"}},
        "Conditions": {"Unknown": {"Fn::Equals": [{"Ref": "Secret"}, "yes"]}},
    }


def stays_until_the_action_goes(org, line, *words):
    org.sweep(3)
    assert (org.deleted, org.codes("Old")) == ([], {"in-use"})
    assert [word for word in words if word not in org.findings("Old")["in-use"]] == []
    org.update(line, template=pipeline())
    org.sweep(2)
    assert org.deleted == ["Old"]


MODES = ("CREATE_UPDATE", "REPLACE_ON_FAILURE", "CHANGE_SET_REPLACE", "CHANGE_SET_EXECUTE")
JOINED = {"Fn::Join": ["", ["arn:", {"Ref": "AWS::Partition"}, f":iam::{PROD}:role/deploy"]]}


@pytest.mark.parametrize(
    ("line", "deploying"),
    [
        *(("Line", action(mode=mode)) for mode in (*MODES, {"Ref": "Secret"})),
        ("Line", action(RoleArn={"Fn::GetAtt": ["Role", "Arn"]})),
        ("Line", action({"Fn::Sub": "${Env}d"})),
        ("Line", action("old-alias")),
        ("Line", {"Fn::If": ["Unknown", action(), {"Ref": "AWS::NoValue"}]}),
        ("Line@eu-west-1", action(Region="us-east-1")),
        ("dev/Line", action(RoleArn=JOINED)),
        ("dev/Line@eu-west-1", action(RoleArn=IN_PROD, Region="us-east-1")),
    ],
)
def test_a_stack_that_a_pipeline_deploys_is_in_use(org, line, deploying):
    org.create("Old", alias="old-alias")
    org.create(line, app=None, template=pipeline(deploying))
    org.orphan("Old")
    stays_until_the_action_goes(org, line, "Line (", "has a pipeline that deploys this stack")


@pytest.mark.parametrize(
    "deploying",
    [
        action(RoleArn={"Ref": "Secret"}),
        action(RoleArn=IN_PROD, Region={"Ref": "Secret"}),
        action(RoleArn={"Ref": "Secret"}, Region={"Ref": "Secret"}),
        action("#{variables.Stack}", RoleArn=IN_PROD),
        action("#{variables.Stack}", RoleArn=IN_PROD, Region={"Ref": "Secret"}),
        action("Ol#{variables.Rest}", RoleArn=IN_PROD),
        action({"Fn::Sub": "${Secret}ld"}, RoleArn=IN_PROD),
        action("{{resolve:ssm:stack}}", RoleArn=IN_PROD),
        action({"Fn::Sub": "Ol${Secret}"}, RoleArn={"Ref": "Secret"}),
    ],
)
def test_a_target_that_cannot_be_worked_out_holds_every_stack_that_it_could_be(org, deploying):
    org.create("dev/Line", app=None, template=pipeline(deploying))
    org.orphan("Old")
    stays_until_the_action_goes(org, "dev/Line", "may deploy")


@pytest.mark.parametrize(
    ("line", "other"),
    [
        ("Line", action(mode="DELETE_ONLY")),
        ("Line", action(provider="OpsWorks")),
        ("Line", action("Older")),
        ("Line", action("New-#{variables.Rest}")),
        ("Line", action("#{variables.Env}-Api")),
        ("Line", action(Region="eu-west-1")),
        ("Line", action(RoleArn=f"arn:aws:iam::{DEV}:role/deploy")),
        ("Line@eu-west-1", action()),
        ("dev/Line", action()),
        ("dev/Line", action(Region={"Ref": "Secret"})),
        ("dev/Line", action("#{variables.Stack}", Region={"Ref": "Secret"})),
        ("dev/Line", action(RoleArn={"Ref": "Secret"}, Region="eu-west-1")),
        ("dev/Line", action("#{variables.Stack}")),
        ("dev/Line", action(RoleArn={"Fn::GetAtt": ["Role", "Arn"]})),
    ],
)
def test_an_action_that_deploys_some_other_stack_or_none_holds_nothing(org, line, other):
    org.create(line, app=None, template=pipeline(other))
    org.orphan("Old")
    org.sweep(2)
    assert org.deleted == ["Old"]


def test_a_pipeline_in_a_nested_stack_counts_even_against_an_approved_pick(org):
    line = org.create("Line-Nested", parent=org.create("Line", None), template=pipeline(action()))
    org.create("Old", app=None)
    org.pick("Old")
    org.sweep()
    org.approve("Old")
    org.sweep(2)
    assert (org.deleted, "in-use" in org.codes("Old")) == ([], True)
    org.update(line, template=pipeline())
    org.sweep(2)
    assert org.deleted == ["Old"]


def test_a_pipeline_that_is_leaving_too_goes_first_though_it_deploys_itself(org):
    org.create("dev/Zed", template=pipeline(action(RoleArn=IN_PROD), action("Zed")))
    org.orphan("Old dev/Zed")
    org.sweep(2)
    assert org.deleted == ["Zed", "Old"]


def test_an_index_from_before_an_upgrade_hides_no_pipeline(org, monkeypatch):
    org.create("dev/Line", app=None, template=pipeline(action(RoleArn=IN_PROD)))
    org.orphan("Old")
    with monkeypatch.context() as older:
        older.setattr("chalicelib.references.index.INDEX_VERSION", 1)
        older.setattr("chalicelib.scan.survey.INDEX_VERSION", 1)
        older.setattr("chalicelib.references.entry.deployed_by_pipelines", lambda _: ())
        org.sweep()
    assert org.codes("Old") == set()
    org.tick()
    assert (org.deleted, org.codes("Old")) == ([], {"in-use"})
    stays_until_the_action_goes(org, "dev/Line")


def test_a_stage_removed_from_a_real_cdk_pipeline_is_deleted_and_the_other_stays(org):
    org.add_account("333333333333", "live")
    real = synthesized("pipeline", "Pipeline")
    org.create("Pipeline", template=real)
    org.orphan("dev/Beta-Db dev/Beta-Api live/Prod-Db@eu-west-1 live/Prod-Api@eu-west-1")
    org.sweep(3)
    assert org.deleted == []
    assert org.codes("dev/Beta-Db") == org.codes("live/Prod-Api@eu-west-1") == {"in-use"}

    mutated = copy.deepcopy(real)
    line = mutated["Resources"]["PPipelineD5EF2824"]["Properties"]
    line["Stages"] = [stage for stage in line["Stages"] if stage["Name"] != "Beta"]
    org.update("Pipeline", "UPDATE_IN_PROGRESS", template=mutated)
    with org.deleting_nothing():  # It may yet roll back.
        org.sweep()
    org.update("Pipeline")
    org.sweep(2)
    assert sorted(org.deleted) == ["Beta-Api", "Beta-Db"]


def retained(*actions):
    line = pipeline(*actions)
    line["Resources"]["Line"]["DeletionPolicy"] = "Retain"
    return line


def stays_until_the_pipeline_is_deleted(org, line):
    org.sweep(3)
    assert ("Old" in org.deleted, org.codes("Old")) == (False, {"in-use"})
    assert "outlives its stack" in org.findings("Old")["in-use"]
    org.services.gone.add(org[line].physical_id("Line"))
    with org.gateway.failing("codepipeline:GetPipelineState"), org.deleting_nothing():
        org.sweep(2)
    org.sweep(2)
    assert org.deleted[-1] == "Old"


@pytest.mark.parametrize("line", ["Zed", "dev/Zed"])
def test_a_retained_pipeline_holds_what_it_deploys_after_its_own_stack_has_gone(org, line):
    org.create(line, template=retained(action(RoleArn=IN_PROD)))
    org.orphan(f"Old {line}")
    stays_until_the_pipeline_is_deleted(org, line)
    assert org.deleted == ["Zed", "Old"]


def test_so_does_one_whose_stack_a_person_deletes_during_the_quarantine(org):
    org.create("Zed", template=retained(action()))
    org.orphan("Old Zed")
    org.sweep()
    org.destroy("Zed")
    stays_until_the_pipeline_is_deleted(org, "Zed")


def test_so_does_one_that_a_retry_abandons(org):
    org.create("Zed", template=pipeline(action()), undeletable=("Line",))
    org.orphan("Old Zed")
    org.sweep(2)
    org.retry("Zed", "Line")
    stays_until_the_pipeline_is_deleted(org, "Zed")
    assert org.cases()["Zed"] == "deleted"


def test_a_retained_pipeline_lets_go_of_a_stage_that_is_removed(org):
    org.create("dev/Zed", template=retained(action(RoleArn=IN_PROD)))
    org.orphan("Old dev/Zed")
    org.sweep()
    org.keep("dev/Zed")
    stays_until_the_action_goes(org, "dev/Zed")
