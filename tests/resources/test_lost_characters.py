"""GetTemplate returns "?" for each character that is not ASCII."""

import pytest

from chalicelib.resources.templates.parse import parse_template

HEAD = "Resources:\n  R:\n    Type: AWS::SNS::Topic\n    Properties:\n"


def properties(text):
    indented = "".join(f"      {line}\n" for line in text.splitlines())
    return parse_template(HEAD + indented).resources["R"]["Properties"]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("A: ? Alarms", {"A": "? Alarms"}),
        ("A: ?", {"A": "?"}),
        ("A: ? ? b # ?", {"A": "? ? b"}),
        ("A:\n  ? Alarms\n  and more", {"A": "? Alarms and more"}),
        ("A:\n- ? one\n- ?\n- ? k: v\n  l: w", {"A": ["? one", "?", {"? k": "v", "l": "w"}]}),
        ("? A: b\n?: c\n??: d", {"? A": "b", "?": "c", "??": "d"}),
        ("A: [?, ? b, ?c, d?e]", {"A": ["?", "? b", "?c", "d?e"]}),
        ("A: {?: ? b, ?c: d}", {"A": {"?": "? b", "?c": "d"}}),
        ("A: !Sub ? ${B}", {"A": {"Fn::Sub": "? ${B}"}}),
        ("A: &caf? b\nC: *caf?", {"A": "b", "C": "b"}),
        ("A: |\n  ? b\n  : c\nD: '? e'", {"A": "? b\n: c\n", "D": "? e"}),
        ("? long key\n# note\n: ? b\nC: ? d", {"long key": "? b", "C": "? d"}),
        ("A:\n- ? long\n    key\n  : b", {"A": [{"long key": "b"}]}),
    ],
)
def test_a_question_mark_is_text_unless_it_opens_an_explicit_key(text, meant):
    assert properties(text) == meant


@pytest.mark.parametrize("mark", ["?", "???"])
@pytest.mark.parametrize(
    "text", [HEAD, f"---\n{HEAD}", f"# Ours\n{HEAD}", '{"Resources": {"R": {"Type": "T"}}}']
)
def test_a_lost_byte_order_mark_is_passed_over(mark, text):
    assert list(parse_template(mark + text).resources) == ["R"]
