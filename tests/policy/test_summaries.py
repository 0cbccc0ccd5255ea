"""What people are told before they decide: a policy in plain words, and whose a stack may be."""

import pytest

from chalicelib.deployments.owners import OwnerHints
from chalicelib.errors import BadInputError
from chalicelib.policy.parsing import parse_policy
from chalicelib.policy.summary import describe_action, describe_match, describe_settings
from tests.support.values import CI, stack


def rule_of(text):
    return parse_policy(f"rules: [{{name: a, {text}}}]").rules[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("action: report", "report"),
        ("action: delete, quarantine: 25h, approvals: 2", "delete after 1d 1h and 2 approvals"),
        (
            (
                f"action: delete, approvals: 0, publishers: ['{CI}', '{CI}2'],"
                " accept: [data-loss, log-loss]"
            ),
            f"delete after 7d; unattended if dropped by {CI} or {CI}2; accepts data-loss, log-loss",
        ),
        (
            (
                "action: quarantine, suspend: true, slack: {channel: C1, approvers: U1},"
                " limits: {deletions_per_day: 3}"
            ),
            "quarantine; suspends compute meanwhile; asks in Slack channel C1; deletions_per_day 3",
        ),
    ],
)
def test_a_rules_summary_hides_nothing_that_it_allows(text, words):
    assert describe_action(rule_of(text)) == words


def test_a_rule_that_matches_everything_says_so():
    assert describe_match(rule_of("action: delete").match) == "everything"
    narrow = rule_of("action: delete, match: {apps: [a, b], tags: {team: c}}")
    assert describe_match(narrow.match) == "apps a or b; tag team c"


LIMITS = "Limits: 25 deletions a day, 10 for one app"


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("rules: []", ["Regions: all that each account has enabled", LIMITS]),
        (
            (
                "regions: [us-east-1, eu-west-1]\nexclude: {accounts: 111111111111, ous: r-a}\n"
                "window: {days: [tue, mon], hours: '09:00-16:00'}"
            ),
            [
                "Regions: us-east-1, eu-west-1",
                "Left out: 111111111111, r-a",
                LIMITS,
                "Window: mon, tue, 09:00-16:00, UTC",
            ],
        ),
        (
            "regions: us-east-1\nwindow: {days: sun}",
            ["Regions: us-east-1", LIMITS, "Window: sun, all day, UTC"],
        ),
    ],
)
def test_the_settings_are_read_back(text, lines):
    assert list(describe_settings(parse_policy(text))) == lines


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("rules: []\nlimits: 3", "line 2: limits: must hold keys with values$"),
        ("rules: {a: b}", "line 1: rules: must be a list$"),
        ("rules:\n\n- name: a", r"line 3: rules\[0\].action: is required$"),
        ("rules: []\nregions:\n- x", r"line 3: regions\[0\]: 'x' is not a region"),
        ("rules: []\nlimits:\n\n  - a", "line 2: limits"),
        ("zzzz: 1", "zzzz: is not a known key: remove it$"),
        ("RULES: []", r"did you mean 'rules'\?$"),
        ("[a]: b", "line 1: a key must be plain text$"),
        ("limits: {<<: [{deletions_per_day: 1}]}", "<<: is not a known key"),
        ("#" * (256 * 1024 + 1), "at most 256 KB$"),
        (f"regions: {'x' * 601}", "over 600 characters"),
        ("regions: " + "[" * 20 + "]" * 20, "deeper than 20 levels$"),
        ("rules: &r [*r]", "aliases expand too far"),
        (f"regions: [&a {'x' * 600},{'*a,' * 900}]", "aliases expand too far"),
    ],
    ids=lambda text: text[:20],
)
def test_a_policy_that_cannot_be_read_as_meant_is_refused(text, says):
    with pytest.raises(BadInputError, match=says):
        parse_policy(text)


def test_a_long_policy_is_not_taken_for_a_deep_one():
    rules = "".join(f"- {{name: r{n}, action: report}}\n" for n in range(25))
    assert len(parse_policy(f"rules:\n{rules}").rules) == 25


def test_hints_come_from_telling_tags_and_from_roots_with_a_like_name():
    neighbours = [
        stack("ShopApi", "shop"),
        stack("shop-child", "nested", parent_id=stack("ShopApi").id),
        stack("shop-other", None),
        stack("blog-api", "blog"),
    ]
    untagged = stack("shop-old", tags={"Team": "checkout", "Owner": "", "Colour": "red"})
    assert OwnerHints(neighbours).of(untagged) == ["Team=checkout", "named like stacks of shop"]
