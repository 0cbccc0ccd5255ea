"""A policy as people type it gives the same policy, or one line saying what is wrong."""

from datetime import time, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chalicelib.errors import BadInputError
from chalicelib.policy.parsing import parse_policy

POLICY = """\
regions: [us-east-1, eu-west-1]
exclude: {accounts: ["012345670123"], ous: [ou-abcd-11111111]}
limits: {deletions_per_day: 20, deletions_per_app_per_day: 8}
window: {days: [mon, tue], hours: "09:00-16:00", timezone: Europe/Berlin}
rules:
  - name: previews
    match: {ous: [ou-abcd-22222222], deployments: ["pr-*"], tags: {expendable: "yes"}}
    action: delete
    quarantine: 7d
    approvals: 0
    publishers: ["arn:aws:iam::222222222222:role/ci-*"]
    accept: [data-loss, log-loss]
  - name: everything-else
    action: quarantine
    suspend: true
    slack:
      channel: C0123456789
      approvers: [S0123456789]
      by_tag: {team: {payments: {channel: C0987654321, approvers: [U0987654321]}}}
"""


def edited(old, new):
    assert old in POLICY
    return POLICY.replace(old, new)


def refusal(text):
    with pytest.raises(BadInputError) as raised:
        parse_policy(text)
    [line] = str(raised.value).splitlines()
    assert len(line) < 1500
    return line


def test_every_key_is_read():
    policy = parse_policy(POLICY)
    previews, rest = policy.rules
    assert policy.exclude.accounts == ("012345670123",)
    assert (policy.window.days, policy.window.hours) == ((0, 1), (time(9), time(16)))
    assert (previews.quarantine, previews.approvals) == (timedelta(days=7), 0)
    assert previews.match.tags == {"expendable": ("yes",)}
    assert (rest.quarantine, rest.approvals, rest.suspend) == (timedelta(days=7), 1, True)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("\ufeff" + POLICY, id="byte-order mark"),
        pytest.param(edited("\n", "\r\n"), id="CRLF"),
        pytest.param(f"---\n# Ours\n{POLICY}...\n", id="document marks"),
        pytest.param(edited('"012345670123"', "012345670123"), id="account id that looks octal"),
        pytest.param(edited('"yes"', "yes"), id="tag value that looks boolean"),
        pytest.param(edited('"09:00-16:00"', "9:00 \u2013 16:00"), id="loose hours"),
        pytest.param(edited("[mon, tue]", "[Monday, Tues]"), id="long days"),
        pytest.param(edited("action: delete", "action: Delete"), id="capital"),
        pytest.param(edited("[S0123456789]", "S0123456789"), id="one value for a list"),
        *(pytest.param(edited("7d", s), id=s) for s in ("7 days", "1w", "7D", "6d 24h", "1 week")),
    ],
)
def test_other_spellings_give_the_same_policy_and_restart_no_clock(text):
    policy, clean = parse_policy(text), parse_policy(POLICY)
    assert policy == clean
    assert policy.rules == clean.rules


def test_a_rule_can_be_merged_from_another():
    text = (
        "rules:\n- &a {name: a, action: delete, approvals: 2}\n- {name: b, <<: *a, action: report}"
    )
    merged = parse_policy(text).rules[1]
    assert (merged.name, merged.action, merged.approvals) == ("b", "report", 2)


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("quarantine: 7d", "quarentine: 7d", "line 9: rules[0].quarentine: is not a known key"),
        ("action: delete", "acton: delete", "did you mean 'action'?"),
        ("    suspend: true", "suspend: true\nx:", "check its indentation"),
        ("approvals: 0", "approvals: 2\n    approvals: 0", "line 11: 'approvals' is given twice"),
        ("approvals: 0", "approvals: -1", "line 10"),
        ("7d", "7", "not a length of time"),
        ("7d", "1M", "not a length of time"),
        ("7d", "-7d", "not a length of time"),
        ("7d", "1,5d", "not a length of time"),
        ("7d", "", "not a length of time"),
        ("012345670123", "12345670123", "twelve-digit"),
        ('["pr-*"]', "[]", "is empty"),
        ('["pr-*"]', '"pr-*, dev"', "list"),
        ("Europe/Berlin", "Europe", "window.timezone"),
        ("[data-loss,", "[untagged,", "cannot be accepted"),
        ("[data-loss,", "[in-use,", "cannot be accepted"),
        ("    publishers:", "    #", "needs publishers"),
        ("everything-else", "previews", "two rules"),
        ("      approvers: [S0123456789]\n", "", "approvers: is required"),
        ("    action: delete", "\taction: delete", "line 8"),
        ("regions:", '"a\\nb\\e[2J":', "not a known key"),
        ("rules:", "---\nrules:", "single document"),
    ],
)
def test_a_mistake_is_named(old, new, says):
    assert says in refusal(edited(old, new))


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "- a\n", "delete everything"])
def test_a_file_that_is_no_policy_is_refused(text):
    assert "rules:" in refusal(text)


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(15))


@pytest.mark.parametrize(
    ("text", "says"),
    [
        pytest.param(LAUGHS, "aliases", id="alias bomb"),
        pytest.param("rules: &r [*r]", "aliases", id="alias loop"),
        pytest.param("limits: &m {<<: *m}", "aliases", id="merge loop"),
        pytest.param(f"regions: [&a {'x' * 500},{'*a,' * 9000}]", "aliases", id="repeated text"),
        pytest.param(f"regions: [{'x' * 100_000}]", "characters", id="long value"),
        pytest.param("rules: " + "[" * 100_000, "nests deeper", id="deep nesting"),
        pytest.param("#" * 300_000, "at most 256 KB", id="too large"),
    ],
)
def test_hostile_input_is_refused_before_it_is_expanded(text, says):
    assert says in refusal(text)


SCRAPS = [*"[]{}:,-&*!|>'\"#\n\t?", "<<: ", "null", "0", "1e9", "../x", "!!python/none", "\\ud800"]


@settings(max_examples=300)
@given(
    st.integers(0, len(POLICY)),
    st.integers(0, 12),
    st.lists(st.sampled_from(SCRAPS) | st.text(max_size=3), max_size=3),
)
def test_any_damage_gives_a_policy_or_one_line(start, length, scraps):
    text = POLICY[:start] + "".join(scraps) + POLICY[start + length :]
    try:
        policy = parse_policy(text)
    except BadInputError:
        refusal(text)
    else:
        assert all(rule.approvals or rule.publishers for rule in policy.rules)
