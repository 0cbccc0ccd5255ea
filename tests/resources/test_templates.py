"""Parsing templates, and resolving their expressions."""

import json
from contextlib import suppress
from datetime import UTC, datetime

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from chalicelib.model.forecast import Probed
from chalicelib.model.stack import LiveResource, Stack
from chalicelib.references.entry import entry_of
from chalicelib.references.risks import risks_of
from chalicelib.resources import types
from chalicelib.resources.forecast import forecast_of
from chalicelib.resources.templates.parse import MAX_CHARACTERS, TemplateError, parse_template
from chalicelib.resources.templates.resolve import UNKNOWN, Neighbours, Resolver
from chalicelib.resources.tree import Tree, TreeMember
from chalicelib.resources.types import catalog
from tests.support.inspection import tree_findings
from tests.support.resources import ordinary


def stack_named(name, **more):
    return Stack(
        id=f"arn:aws:cloudformation:us-east-1:111111111111:stack/{name}/1",
        account="111111111111",
        region="us-east-1",
        name=name,
        status="CREATE_COMPLETE",
        created=datetime(2026, 1, 1, tzinfo=UTC),
        **more,
    )


STACK = stack_named(
    "Shop",
    parameters={"Env": "prod", "Zones": "a, b", "Secret": "****", "Image": "/images/latest"},
    resolved_parameters={"Image": "ami-1"},
)
CHILD = stack_named("Child", alias="Kid", outputs={"Url": "u"}, exports={"shared": "s"})
HEAD = """
Parameters:
  Env: {Type: String}
  Zones: {Type: CommaDelimitedList}
  Secret: {Type: String, NoEcho: true}
  Image: {Type: "AWS::SSM::Parameter::Value<String>"}
Mappings: {Sizes: {prod: {Disk: 010}}}
Conditions:
  Prod: !Equals [!Ref Env, prod]
  Dev: !Not [!Condition Prod]
  Hidden: !Equals [!Ref Secret, x]
  Either: !Or [!Condition Hidden, !Condition Prod]
  Both: !And [!Condition Hidden, !Condition Prod]
  Neither: !And [!Condition Hidden, !Condition Dev]
  Loop: !Not [!Condition Loop]
Resources:
  Role: {Type: "AWS::IAM::Role"}
  Child: {Type: "AWS::CloudFormation::Stack"}
  It:
    Type: Custom::It
    Properties:
      Value: """
LIVE = [
    LiveResource("Role", "AWS::IAM::Role", "shop-role", "CREATE_COMPLETE"),
    LiveResource("Child", "AWS::CloudFormation::Stack", CHILD.id, "CREATE_COMPLETE"),
]


def resolved(text):
    resolver = Resolver(parse_template(text), STACK, LIVE, Neighbours([CHILD]))
    return resolver.properties("It").get("Value")


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("012345678901", "012345678901"),
        ("2012-10-17", "2012-10-17"),
        ("[&a {x: a, y: a}, {<<: *a, y: b}]", [{"x": "a", "y": "a"}, {"x": "a", "y": "b"}]),
        ("!Ref Env", "prod"),
        ("!Ref Image", "ami-1"),
        ("!Ref Secret", UNKNOWN),
        ("!Ref Role", "shop-role"),
        ("!Ref AWS::NoValue", None),
        ("!Select [1, !Ref Zones]", "b"),
        ("!Select [2, !Ref Zones]", UNKNOWN),
        ("!Select [1, !Split [/, a/b]]", "b"),
        ("!FindInMap [Sizes, !Ref Env, Disk]", "010"),
        ("!FindInMap [Sizes, dev, Disk, {DefaultValue: 5}]", "5"),
        ("!Join ['-', [!Ref 'AWS::Region', !Ref 'AWS::NoValue', !Ref Env]]", "us-east-1-prod"),
        ("!Sub '${AWS::Partition}:${AWS::AccountId}:${!Env}'", "aws:111111111111:${Env}"),
        ("!Sub ['${Env}/${Role.Arn}', {Env: x}]", "x/arn:aws:iam::111111111111:role/shop-role"),
        ("!Sub 'a-${Secret}'", f"a-{UNKNOWN}"),
        ("!GetAtt Child.Outputs.Url", "u"),
        ("!GetAtt [Child, Outputs.Url]", "u"),
        ("!ImportValue shared", "s"),
        ("!GetStackOutput {StackName: Kid, OutputName: Url}", "u"),
        ("!If [Dev, a, b]", "b"),
        ("!If [Either, a, b]", "a"),
        ("!If [Neither, a, b]", "b"),
        ("!If [Both, a, b]", UNKNOWN),
        ("!If [Loop, a, b]", UNKNOWN),
        ("!GetAZs ''", UNKNOWN),
    ],
)
def test_an_expression_resolves_as_cloudformation_resolved_it(expression, value):
    assert resolved(HEAD + expression) == value


def test_a_template_means_the_same_in_json_and_in_yaml():
    document = ordinary("FargateService")
    texts = json.dumps(document), yaml.safe_dump(document).replace("\n", "\r\n")
    one, other = (Resolver(parse_template(text), STACK) for text in texts)
    assert all(one.properties(name) == other.properties(name) for name in document["Resources"])


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
LONG_CHAIN = {f"C{n}": {"Fn::Not": [{"Condition": f"C{n + 1}"}]} for n in range(5000)}
IT = {"It": {"Type": "Custom::It", "Properties": {"Value": {"Fn::If": ["C0", "a", "b"]}}}}
REFUSED = {
    "deep json": ("[" * 200_000, "nested more than"),
    "less deep json": ("[" * 200 + "]" * 200, "nested more than"),
    "deep yaml": ("a: " + "[" * 500 + "]" * 500, "nested more than"),
    "deeper yaml": ("a: " + "[" * 200_000, "nested more than|neither JSON nor YAML"),
    "alias bomb": (BOMB, "too large"),
    "alias loop": ("a: &a [*a]", "no finished anchor"),
    "oversize": (" " * (MAX_CHARACTERS + 1), "longer than"),
    "truncated": ('{"Resources": {"A": {"Type": "hunter2', r"neither JSON nor YAML \(line 1\)$"),
    "empty": ("", "no Resources"),
    "untyped": ("Resources: {A: {}}", "has no Type"),
    "growing": (HEAD + "!Sub ['${a}${a}${a}${a}', {a: " * 20 + "x" + "}]" * 20, "too large"),
    "long chain": (json.dumps({"Conditions": LONG_CHAIN, "Resources": IT}), "too deeply"),
}


@pytest.mark.parametrize(("text", "cause"), REFUSED.values(), ids=REFUSED)
def test_an_unusable_template_is_refused_with_its_cause(text, cause):
    with pytest.raises(TemplateError, match=cause):
        resolved(text)


@given(st.text("{}[]:,-&*!?|>'\"#% \n\tab\0\ud800é", max_size=40) | st.text(max_size=40))
def test_no_text_breaks_the_parser(text):
    for candidate in (text, HEAD + text):
        with suppress(TemplateError):
            assert isinstance(parse_template(candidate).resources, dict)


FUNCTIONS = """And Base64 Equals FindInMap GetAtt GetStackOutput If ImportValue Join Not Or Select
    Split Sub Transform"""
WORDS = """It It.Arn Env Prod 0 1 true Retain ${It} ${Env} AWS::NoValue alias/a {{resolve:ssm:a}}
    arn:aws:s3:::a arn:aws:lambda:us-east-1:111111111111:a"""
KEYS = """Ref Condition StackName Region RoleArn Name Type Bucket BucketName Roles PolicyName Queues
    RecordSets ServiceToken WriterProps ReaderProps exports imports region Delete Default Value
    Create action parameters Environment Replicas HostedZoneId VPCs TableName"""
keys = st.sampled_from([*KEYS.split(), *(f"Fn::{name}" for name in FUNCTIONS.split())])
values = st.recursive(
    st.sampled_from([*WORDS.split(), "", None, True, 1.5]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=2),
    max_leaves=8,
)
kinds = st.sampled_from(
    sorted(
        kind
        for kind, it in catalog().types.items()
        if it.settings
        or it.is_known_handler
        or it.own_name
        or it.is_key
        or it.dns_records
        or it.data_if
        or kind in ("AWS::ApiGateway::Account", types.ZONE)
    )
)


@settings(max_examples=200)
@given(kinds, st.dictionaries(keys, values, max_size=4), values, values)
def test_no_json_breaks_the_index_or_the_checks(kind, properties, policy, other):
    it = {"Type": kind, "Properties": properties, "DeletionPolicy": policy, "Metadata": other}
    sections = {
        "Parameters": {"Env": other},
        "Conditions": {"Prod": other},
        "Outputs": {"O": other},
    }
    text = json.dumps({"Resources": {"It": it}} | sections)
    live = (LiveResource("It", kind, "it", "CREATE_COMPLETE"),)
    entry = entry_of(parse_template(text), STACK, live, Neighbours())
    tree = Tree(members=(TreeMember(stack=STACK, path="", template=text, resources=live),))
    forecast = forecast_of(tree, Neighbours())
    findings = tree_findings(forecast, Probed(protection={}), [], [entry], [entry])
    said = [finding.message for finding in findings] + [risk.how for risk in risks_of(forecast)]
    assert UNKNOWN not in "".join(said)
    assert forecast.parts[0].goes or "Retain" in text
