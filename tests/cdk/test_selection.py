import json
from pathlib import Path

import pytest

from chalicelib.cdk.arguments import CdkArguments, parse
from chalicelib.cdk.assembly import read_assembly
from chalicelib.cdk.assembly.selection import selected
from tests.support.cdk import NODE_MODULES, real_cdk

EXAMPLES = Path(__file__).parents[1] / "fixtures/assemblies"
UNDERSTOOD = ["*", "**", "*/*", "Prod/*", "Prod/**", "**/Api", "P?od/**", "{Beta,Prod}/*", "P**"]
UNDERSTOOD += ["Prod", "Prod/Api", "prod/*", "Prod/*/*", "*/**", "**/*", "Prod/**/Db"]
UNDERSTOOD += ["Pr.d/*", "P.*/*", "**/A@pi"]
EXOTIC = ["[BP]*/*", "@(Beta|Prod)/*", "Prod/", "{Prod}/*", "Prod//*"]
CDK_SELECTS = """
const isMatch = require('picomatch').isMatch, [patterns, paths] = JSON.parse(process.argv[1]);
console.log(JSON.stringify(patterns.map(p => paths.filter(path => isMatch(path, p)))));
"""


@pytest.fixture
def cdk(tmp_path, installer_environment):
    return real_cdk(tmp_path, installer_environment=installer_environment)


@pytest.mark.parametrize("example", ["stages", "stages-in-stages"])
def test_patterns_select_what_cdks_matcher_selects_and_never_more(cdk, example):
    assembly = read_assembly(EXAMPLES / example / "cdk.out")
    patterns = UNDERSTOOD + EXOTIC
    question = json.dumps([patterns, [stack.path for stack in assembly.stacks]])
    answers = json.loads(cdk.run("node", "-e", CDK_SELECTS, question).stdout)
    for pattern, paths in zip(patterns, answers, strict=True):
        theirs = {stack.target for stack in assembly.stacks if stack.path in paths}
        ours = selected(assembly, [pattern], exclusively=True)
        assert ours <= theirs if pattern in EXOTIC else ours == theirs, pattern


def test_dependencies_come_along_unless_exclusively_or_negated():
    assembly = read_assembly(EXAMPLES / "v2-20-stages/cdk.out")

    def names(*patterns, exclusively=False):
        chosen = selected(assembly, patterns, exclusively=exclusively)
        return {target.name for target in chosen}

    assert names("Prod/Api", exclusively=True) == {"Prod-Api"}
    assert names("Prod/Api") > {"Prod-Api"}
    assert names("**", "!Prod/Api") == names("!Prod/Api") == names("**") - {"Prod-Api"}
    assert names("**", "!Gone/**") == names("**")
    assert names("**", "![P]rod/Api") == set()


@pytest.mark.usefixtures("cdk")
def test_every_option_of_the_real_cli_is_known_and_sent_to_the_right_command():
    registry = json.loads((NODE_MODULES / "aws-cdk/lib/cli/cli-type-registry.json").read_text())
    shared = registry["globalOptions"] | {"exclusively": {"type": "boolean"}}
    for name, option in (registry["commands"]["deploy"]["options"] | shared).items():
        for written in filter(None, [name, option.get("alias")]):
            words = [f"-{written}" if len(written) == 1 else f"--{written}", "word"]
            parsed = CdkArguments(parse(words), {}, {})
            assert len(parsed.arguments) == (2 if option["type"] == "boolean" else 1), name
            assert "does not know" not in (parsed.unfinished or ""), name
            assert (words[0] in parsed.for_synth()) == (name in shared and name != "notices"), name
