import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chalicelib.cdk.project import store_app_id

ENTRY = '"aws-cdk:app-id": "shop"'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            '{\n  "app": "x",\n  "context": {\n    "a": 1.50\n  }\n}\n',
            '{\n  "app": "x",\n  "context": {\n    @,\n    "a": 1.50\n  }\n}\n',
        ),
        (
            '\ufeff{\r\n\t"app": "é \\u00e9"\r\n}',
            '\ufeff{\r\n\t"app": "é \\u00e9",\r\n\t"context": {\r\n\t\t@\r\n\t}\r\n}',
        ),
        ('{\n  "context": {}\n}', '{\n  "context": {\n    @\n  }\n}'),
        ("{}", '{"context": {@}}'),
        (
            '{"watch":{"context":{}},"app":"\\"context\\":{","context":{"a":1}}',
            '{"watch":{"context":{}},"app":"\\"context\\":{","context":{@,"a":1}}',
        ),
    ],
)
def test_init_adds_the_id_and_keeps_every_other_byte(cli, project, before, after):
    (project / "cdk.json").write_bytes(before.encode())
    assert cli("init", "--app", "shop").status == 0
    assert (project / "cdk.json").read_bytes() == after.replace("@", ENTRY).encode()


VALUES = st.recursive(
    st.none() | st.text('{}",:\\ a'),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["context", "}"]), inner),
    max_leaves=5,
)
OBJECTS = st.dictionaries(st.text('{}",:\\ a'), VALUES, max_size=3)


@given(OBJECTS, st.none() | OBJECTS, st.sampled_from([None, 0, 4, "\t"]), st.booleans())
def test_any_cdk_json_gains_the_id_and_nothing_else(
    tmp_path_factory, settings, context, indent, ordered
):
    file = tmp_path_factory.getbasetemp() / "cdk.json"
    before = settings if context is None else {"context": context} | settings
    file.write_text(json.dumps(before, indent=indent, sort_keys=ordered))
    store_app_id(file.parent, "shop")
    after = json.loads(file.read_text())
    file.unlink()
    assert after == settings | {"context": (context or {}) | {"aws-cdk:app-id": "shop"}}


def test_an_id_is_made_once_and_never_replaced(cli, project):
    cli("init")
    made = (project / "cdk.json").read_text()
    assert re.fullmatch("my-shop-[0-9a-f]{8}", json.loads(made)["context"]["aws-cdk:app-id"])
    assert "already" in cli("init").stdout
    assert "already" in cli("init", "--app", "other").refusal()
    assert (project / "cdk.json").read_text() == made


@pytest.mark.parametrize(
    ("content", "app", "cause"),
    [
        ("", "shop", "plain JSON"),
        ('{"app": "x",}', "shop", "line 1 column"),
        ("[]", "shop", "JSON objects"),
        ('{"context": null}', "shop", "JSON objects"),
        ('{"context": {"aws-cdk:app-id": 7}}', "shop", "quotes"),
        ("{}", "a#b", "not a usable app id"),
        ("{}", "", "not a usable app id"),
    ],
)
def test_bad_input_changes_nothing(cli, project, content, app, cause):
    (project / "cdk.json").write_text(content)
    assert cause in cli("init", "--app", app).refusal()
    assert (project / "cdk.json").read_text() == content


def test_init_outside_a_project_creates_nothing(cli, project):
    (project / "cdk.json").unlink()
    assert "no cdk.json here" in cli("init").refusal()
    assert not list(project.iterdir())
