from pathlib import Path

import pytest

from chalicelib.cdk.assembly import Assembly, AssemblyStack, read_assembly
from chalicelib.errors import BadInputError
from chalicelib.model.manifest import DeclaredStack
from chalicelib.model.stack import StackKey, Target

A, B = "111111111111", "222222222222"


def example(name):
    return read_assembly(Path(__file__).parents[1] / "fixtures/assemblies" / name / "cdk.out")


def test_the_app_id_is_the_given_one_else_what_cdk_json_and_the_tags_agree_on():
    assert example("two-plain").manifest("blog").app_id == "blog"
    assert example("two-plain").app_id() == "shop"
    assert example("tags-mixed").app_id(stored="blog") == "blog"
    assert example("tree-suppressed").app_id(stored="blog") == "blog"
    with pytest.raises(BadInputError, match="'blog' and 'shop'"):
        example("two-plain").app_id(stored="blog")


@pytest.mark.parametrize(
    ("name", "cause"), [("tags-mixed", "several app ids"), ("tree-suppressed", "no stack has")]
)
def test_an_ambiguous_or_absent_app_id_asks_for_the_option(name, cause):
    with pytest.raises(BadInputError, match=f"{cause}.*--app"):
        example(name).manifest()


@pytest.mark.parametrize("option", ["app_id", "deployment", "stage", "account", "region"])
def test_an_empty_option_from_an_unset_shell_variable_is_not_the_default(option):
    with pytest.raises(BadInputError):
        example("stages").manifest(**{option: ""})


def test_a_stage_takes_the_stages_inside_it_but_not_one_with_a_longer_name():
    stages = {"Root": "", "A": "Prod", "B": "Prod/Eu", "C": "Prod2"}
    assembly = Assembly(
        tuple(
            AssemblyStack(target=Target(A, "us-east-1", name), path=name, stage=stage)
            for name, stage in stages.items()
        )
    )
    manifest = assembly.manifest("shop", stage="Prod")
    assert (manifest.deployment, {key.name for key in manifest.keys}) == ("Prod", {"A", "B"})
    with pytest.raises(BadInputError, match="'Prod', 'Prod/Eu' and 'Prod2'"):
        assembly.only("prod")


@pytest.mark.parametrize("name", ["stages", "v2-20-stages", "v1-73-stages"])
def test_stages_are_found_by_name_in_every_version(name):
    names = {key.name for key in example(name).manifest("shop", stage="Prod").keys}
    assert "Prod-Api" in names
    assert names < {key.name for key in example(name).manifest("shop").keys}


def test_defaults_fill_only_what_the_app_left_open():
    assembly = example("env-agnostic")
    with pytest.raises(BadInputError, match="--account"):
        assembly.manifest("shop", region="eu-north-1")
    assert assembly.manifest("shop", account=B, region="eu-north-1").keys == {
        (s.target.account or B, s.target.region or "eu-north-1", s.target.name)
        for s in assembly.stacks
    }


@pytest.mark.parametrize("step", [1, -1])
def test_one_stack_named_twice_keeps_its_protection_and_every_dependency(step):
    db, vpc, api = (Target(A, "us-east-1", name) for name in ("Db", "Vpc", "Api"))
    twice = (
        AssemblyStack(target=api, path="One", depends_on=(db,), termination_protection=True),
        AssemblyStack(target=Target(None, None, "Api"), path="Two", depends_on=(vpc, api)),
    )
    manifest = Assembly(twice[::step]).manifest("shop", account=A, region="us-east-1")
    assert manifest.stacks == (
        DeclaredStack(StackKey(*api), (StackKey(*db), StackKey(*vpc)), termination_protection=True),
    )
