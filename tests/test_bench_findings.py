"""The script that measures false alarms on a folder of templates."""

import json

import pytest

from bench.findings import main
from tests.support.resources import resource, template


def test_each_template_is_judged_alone_and_empty(tmp_path, capsys):
    table = resource("DynamoDB::Table")
    never = {"Conditions": {"Never": {"Fn::Equals": ["a", "b"]}}}
    written = {
        "empty.json": template(Files=resource("S3::Bucket"), Jobs=resource("SQS::Queue")),
        "two.json": [template(It=table), template(It=table | {"Condition": "Never"}) | never],
        "manifest.json": {"version": "36.0.0"},
    }
    for name, document in written.items():
        (tmp_path / name).write_text(json.dumps(document))
    main([str(tmp_path), "--json"])
    assert json.loads(capsys.readouterr().out) == {
        "empty.json": {},
        "two.json[0]": {"data-loss": ["AWS::DynamoDB::Table"]},
        "two.json[1]": {},
    }
    main([str(tmp_path)])
    assert "1 of 3 templates are held" in capsys.readouterr().out


def test_a_folder_with_no_template_is_an_error(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main([str(tmp_path)])
    assert "holds no JSON template" in capsys.readouterr().err
