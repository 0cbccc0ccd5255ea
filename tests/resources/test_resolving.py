"""The resolver never guesses, and tells its caller what it could not work out."""

import json
from dataclasses import replace

import pytest

from chalicelib.model.stack import LiveResource, StackKey
from chalicelib.resources.templates import parse, resolve
from chalicelib.resources.templates.parse import MAX_DEPTH, TemplateError, parse_template
from chalicelib.resources.templates.resolve import (
    UNKNOWN,
    Neighbours,
    Resolver,
    as_list,
    is_true,
    known,
    strings,
)
from tests.support.values import ACCOUNT, REGION, key, stack

OTHER = "222222222222"
ROLE = f"arn:aws:iam::{OTHER}:role/reader"
SHOP = stack(
    "Shop",
    parameters={"Env": "prod", "Secret": "****", "Path": "/a", "Hidden": "/b", "Zones": "a b, c"},
    resolved_parameters={"Hidden": "****"},
)
CHILD = stack("Child", outputs={"Url": "here", "A.B": "dotted"}, exports={"shared": "s"})
WEST = stack("Child@eu-west-1", outputs={"Url": "west"}, exports={"western": "w"})
AWAY = replace(CHILD, id=CHILD.id.replace(ACCOUNT, OTHER), account=OTHER, outputs={"Url": "away"})
SSM = "AWS::SSM::Parameter::Value<String>"
TYPES = {
    "Child": "AWS::CloudFormation::Stack",
    "Unseen": "AWS::CloudFormation::Stack",
    "Topic": "AWS::SNS::Topic",
    "Novel": "AWS::Novel::Thing",
    "Unmade": "AWS::SNS::Topic",
}
TOPIC = f"arn:aws:sns:{REGION}:{ACCOUNT}:news"
IDS = {"Child": CHILD.id, "Unseen": stack("Unseen").id, "Topic": TOPIC, "Novel": "n", "Unmade": ""}
DOCUMENT = {
    "Parameters": {
        "Env": {"Type": "String", "Default": "dev"},
        "Size": {"Type": "String", "Default": "big"},
        "Flag": {"Type": "String", "Default": True},
        "Secret": {"Type": "String", "Default": "fallback"},
        "Zones": {"Type": "List<String>"},
        "Path": {"Type": SSM},
        "Hidden": {"Type": SSM},
    },
    "Mappings": {"Map": {"prod": {"On": True}}},
    "Conditions": {"Yes": {"Fn::Equals": ["a", "a"]}, "No": {"Fn::Equals": ["a", "b"]}},
    "Resources": {name: {"Type": kind} for name, kind in TYPES.items()},
    "Outputs": {"Url": {"Value": "u"}},
}
NOTHING = {"Ref": "AWS::NoValue"}
VAGUE = {"Ref": "Nowhere"}


def resolver_of(subject=SHOP):
    live = [LiveResource(name, TYPES[name], IDS[name], "CREATE_COMPLETE") for name in IDS]
    template = parse_template(json.dumps(DOCUMENT))
    return Resolver(template, subject, live, Neighbours([CHILD, WEST, AWAY]))


def output(**arguments):
    return {"Fn::GetStackOutput": {"StackName": "Child", "OutputName": "Url"} | arguments}


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        (False, "false"),
        ({"A": NOTHING, "B": [NOTHING, "b"]}, {"B": ["b"]}),
        ({"Name": "a"}, {"Name": "a"}),
        ({"Ref": "Env"}, "prod"),
        ({"Ref": "Size"}, "big"),
        ({"Ref": "Flag"}, "true"),
        ({"Ref": "Zones"}, ["a b", "c"]),
        ({"Ref": "AWS::StackId"}, SHOP.id),
        ({"Ref": "AWS::StackName"}, "Shop"),
        ({"Ref": "AWS::URLSuffix"}, "amazonaws.com"),
        ({"Fn::GetAtt": "Topic.TopicArn"}, TOPIC),
        ({"Fn::GetAtt": "Child.Outputs.A.B"}, "dotted"),
        *(({"Fn::GetAtt": ["Novel", name]}, "n") for name in ("Id", "KeyId", "QueueUrl")),
        ({"Fn::Sub": "a${AWS::NoValue}"}, f"a{UNKNOWN}"),
        ({"Fn::Sub": "${Env}-${Size}-${Novel}"}, "prod-big-n"),
        ({"Fn::Join": ["-", ["a", ["b"]]]}, f"a-{UNKNOWN}"),
        ({"Fn::Select": ["0", ["a", "b"]]}, "a"),
        ({"Fn::FindInMap": ["Map", "prod", "On"]}, "true"),
        ({"Fn::Base64": "text"}, "text"),
        ({"Fn::Equals": ["yes", "yes"]}, "true"),
        ({"Fn::Equals": ["yes", "no"]}, "false"),
        ({"Fn::Equals": ["Prod", "prod"]}, "false"),
        ({"Fn::Not": [{"Condition": "No"}]}, "true"),
        ({"Fn::And": [{"Condition": "Yes"}, True]}, "true"),
        ({"Fn::Or": [{"Condition": "No"}, False]}, "false"),
        ({"Fn::If": ["Yes", "a", "b"]}, "a"),
        (output(), "here"),
        (output(Region="eu-west-1"), "west"),
        (output(StackName=WEST.id), "west"),
        (output(RoleArn=ROLE), "away"),
    ],
    ids=str,
)
def test_what_can_be_worked_out_is(expression, value):
    assert resolver_of().resolve(expression) == value


@pytest.mark.parametrize(
    "expression",
    [
        *({"Ref": name} for name in ("Nowhere", "Unmade", "Path", "Hidden", ["Env"])),
        *(
            {"Fn::GetAtt": name}
            for name in (
                "Nowhere.Arn",
                "Unmade.Id",
                "Novel.Arn",
                "Novel.Colour",
                "Child.Outputs.Missing",
                "Unseen.Outputs.Url",
            )
        ),
        {"Fn::Sub": ["a"]},
        {"Fn::Join": ["-", VAGUE]},
        {"Fn::Split": ["", "a"]},
        {"Fn::Split": ["/", {"Fn::Sub": "${Nowhere}/b"}]},
        {"Fn::Select": ["-1", ["a"]]},
        {"Fn::Select": ["0", VAGUE]},
        {"Fn::FindInMap": ["Map", VAGUE, "On", {"DefaultValue": "d"}]},
        {"Fn::FindInMap": ["Map", "dev", "On"]},
        {"Fn::ImportValue": "western"},
        {"Fn::ImportValue": VAGUE},
        {"Fn::Equals": ["Yes", "TRUE"]},
        {"Fn::Equals": [VAGUE, VAGUE]},
        {"Fn::Equals": ["a"]},
        {"Fn::Not": [VAGUE]},
        {"Fn::Or": [False, VAGUE]},
        {"Fn::If": ["Yes", "a"]},
        {"Fn::If": "Yes"},
        {"Fn::If": [["Yes"], "a", "b"]},
        output(OutputName="Missing"),
        output(OutputName=VAGUE),
        output(StackName="Missing"),
        output(Region=VAGUE),
        output(RoleArn=VAGUE),
    ],
    ids=str,
)
def test_what_cannot_be_worked_out_is_never_guessed(expression):
    assert resolver_of().resolve(expression) == UNKNOWN


def test_china_has_its_own_partition_and_addresses():
    china = replace(SHOP, id=SHOP.id.replace("arn:aws:", "arn:aws-cn:"), region="cn-north-1")
    both = resolver_of(china).resolve({"Fn::Sub": "${AWS::Partition} ${AWS::URLSuffix}"})
    assert both == "aws-cn amazonaws.com.cn"


@pytest.mark.parametrize(
    ("expression", "possible", "producers"),
    [
        ({"Fn::If": ["Nowhere", "a", "b"]}, [["Nowhere", "a", "b"]], []),
        ({"Fn::If": ["Yes", "a", "b"]}, [], []),
        ({"Fn::Join": ["", ["a"]]}, [], []),
        ({"Fn::ImportValue": "missing"}, [], []),
        ({"Ref": "Secret"}, ["fallback"], []),
        ({"Ref": "Env"}, [], []),
        (output(), [], [key("Child")]),
        (output(StackName=VAGUE), [], [None]),
        (output(RoleArn=ROLE), [ROLE], [AWAY.key]),
        (output(RoleArn=VAGUE), [UNKNOWN], [StackKey(UNKNOWN, REGION, "Child")]),
        (output(Region=VAGUE), [], [StackKey(ACCOUNT, UNKNOWN, "Child")]),
    ],
    ids=str,
)
def test_what_may_have_been_used_is_reported(expression, possible, producers):
    resolver = resolver_of()
    resolver.resolve(expression)
    assert (resolver.possible, resolver.producers) == (possible, producers)


@pytest.mark.parametrize(
    ("names", "lacked"), [("Env", False), ("Topic", False), ("Unmade Topic", True)]
)
def test_one_missing_physical_id_is_remembered(names, lacked):
    resolver = resolver_of()
    resolver.resolve([{"Ref": name} for name in names.split()])
    assert resolver.lacked_ids is lacked


@pytest.mark.parametrize(
    ("condition", "exists"), [(None, True), ("Yes", True), ("No", False), ("Nowhere", None)]
)
def test_a_resource_exists_if_its_condition_holds(condition, exists):
    assert resolver_of().exists({"Condition": condition} if condition else {}) is exists


def test_a_condition_that_names_itself_is_unknown():
    loop = {"Loop": {"Fn::Or": [{"Condition": "Loop"}, False]}}
    template = parse_template(json.dumps({"Conditions": loop, "Resources": {}}))
    assert Resolver(template, SHOP).exists({"Condition": "Loop"}) is None


def test_a_resource_that_the_template_has_lost_has_no_properties():
    assert resolver_of().properties("Nowhere") == {}


def test_a_stacks_own_name_comes_before_anothers_alias():
    impostor = stack("Other", alias="Child")
    for stacks in ([CHILD, impostor], [impostor, CHILD]):
        assert Neighbours(stacks).by_key == {CHILD.key: CHILD, impostor.key: impostor}


def test_newer_descriptions_win_and_leave_the_original_alone():
    before, newer = Neighbours([CHILD, WEST]), replace(CHILD, outputs={})
    assert before.including([newer]).by_id == {CHILD.id: newer, WEST.id: WEST}
    assert before.by_id[CHILD.id] == CHILD


def test_only_finished_text_is_known():
    values = ["a", "", f"a{UNKNOWN}", "a{{resolve:ssm:b}}", ["a"], None]
    assert [known(value) for value in values] == ["a", None, None, None, None, None]


def test_only_the_word_true_is_true():
    assert [is_true(value) for value in ("True", "false", UNKNOWN, None)] == [True, *[False] * 3]


def test_one_value_counts_as_a_list_and_none_as_an_empty_one():
    assert [as_list(value) for value in (None, "a", ["a"])] == [[], ["a"], ["a"]]


def test_every_string_is_found_with_its_nearest_key():
    found = strings(["a", {"Outer": {"Inner": ["b", "c"]}, "Next": "d"}])
    assert list(found) == [("", "a"), ("Inner", "b"), ("Inner", "c"), ("Next", "d")]


def test_a_wide_template_is_not_taken_for_a_deep_one():
    wide = [{"Fn::Not": [{"Condition": "No"}]}] * 200
    assert resolver_of().resolve(wide) == ["true"] * 200


def test_conditions_that_nest_too_deeply_are_refused(monkeypatch):
    monkeypatch.setattr(resolve, "_MAX_DEPTH", 20)
    chain = {f"C{n}": {"Condition": f"C{n + 1}"} for n in range(30)} | {"C30": True}
    template = parse_template(json.dumps({"Conditions": chain, "Resources": {}}))
    assert Resolver(template, SHOP).exists({"Condition": "C15"}) is True
    resolver = Resolver(template, SHOP)
    assert resolver.resolve([{"Fn::Not": [{"Condition": "C30"}]}] * 50) == ["false"] * 50
    with pytest.raises(TemplateError, match="too deeply"):
        resolver.exists({"Condition": "C0"})


def test_the_work_of_all_expressions_is_limited_together(monkeypatch):
    monkeypatch.setattr(resolve, "_MAX_WORK", 100)
    assert resolver_of().resolve([{"Ref": "Env"}] * 15) == ["prod"] * 15
    with pytest.raises(TemplateError, match="too large"):
        resolver_of().resolve([{"Ref": "Env"}] * 30)


def value_in(text):
    return parse_template(f"Resources: {{}}\nOutputs:\n  It: {text}").outputs["It"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("!Condition A", {"Condition": "A"}),
        ("!!str 1", "1"),
        ("! a", "a"),
        ("[&a !Ref A, *a]", [{"Ref": "A"}] * 2),
        ("{<<: [{x: a}, {x: b, y: b}], z: c}", {"x": "a", "y": "b", "z": "c"}),
        ("{<<: {<<: {x: a}}}", {"x": "a"}),
    ],
)
def test_yaml_is_read_in_its_long_form(text, value):
    assert value_in(text) == value


def test_json_numbers_stay_as_written():
    text = '{"Resources": {}, "Outputs": {"It": [10, 1.50, NaN, "\\ud83d\\ude00"]}}'
    assert parse_template(text).outputs["It"] == ["10", "1.50", "NaN", "\U0001f600"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no Resources"),
        ("[]", "no Resources"),
        ("Resources: []", "no Resources"),
        ("Resources: {A: b}", "'A' has no Type"),
        ("Resources: {A: {}}", "'A' has no Type"),
        ("a: *b", "no finished anchor"),
        ("{a: b, [c]: d}", "key that is not text"),
        ("a: b\nc: 'hunter2", r"nor YAML \(line [23]\)$"),
        ("a: \0", "nor YAML$"),
        ("[" * (MAX_DEPTH + 1) + "]" * (MAX_DEPTH + 1), "nested more than"),
        ("- " * 500 + "a", "nested more than"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_text_that_is_no_template_is_refused(text, cause):
    with pytest.raises(TemplateError, match=cause):
        parse_template(text)


def test_a_template_may_nest_nearly_to_the_limit():
    nested = "[" * (MAX_DEPTH - 2) + "]" * (MAX_DEPTH - 2)
    assert value_in(nested) == json.loads(nested)


@pytest.mark.parametrize(
    ("limit", "fits", "too_much", "cause"),
    [
        ("MAX_CHARACTERS", "x" * 60, "x" * 100, "longer than"),
        ("MAX_CHARACTERS", f"[&a {'x' * 30}, *a]", f"[&a {'x' * 30}, *a, *a, *a]", "too large"),
        ("MAX_VALUES", f"[&a [{'x,' * 30}], *a]", f"[&a [{'x,' * 30}], *a, *a, *a]", "too large"),
    ],
)
def test_size_is_measured_with_aliases_written_out(monkeypatch, limit, fits, too_much, cause):
    monkeypatch.setattr(parse, limit, 100)
    assert value_in(fits)
    with pytest.raises(TemplateError, match=cause):
        value_in(too_much)
