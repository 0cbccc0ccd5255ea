import json
from pathlib import Path

import pytest

from chalicelib.cdk.assembly import read_assembly
from chalicelib.errors import BadInputError

EXAMPLES = sorted(
    p.parent for p in Path(__file__).parents[1].glob("fixtures/assemblies/*/expected.json")
)
REFUSALS = {
    "tree.json has a stack that the manifests lack": "that the manifests lack",
    "an account or region is malformed": "is not a valid (account|region)",
    "context is missing": "context missing",
    "it has no stacks": "has no stacks",
}


def test_the_examples_are_all_there():
    assert len(EXAMPLES) == 37


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_a_real_assembly_gives_what_cdk_itself_reads(example):
    expected = json.loads((example / "expected.json").read_bytes())
    if "refuse" in expected:
        with pytest.raises(BadInputError, match=REFUSALS[expected["refuse"]]):
            read_assembly(example / "cdk.out")
        return
    if example.name == "v1-45-tags-in-metadata-only":  # CDK's own reader misses these
        expected = [stack | {"tags": {"aws-cdk:app-id": "shop"}} for stack in expected]
    found = [
        {
            "account": stack.target.account,
            "region": stack.target.region,
            "stack_name": stack.target.name,
            "tags": stack.tags,
            "depends_on": sorted(target.name for target in stack.depends_on),
            "termination_protection": stack.termination_protection,
        }
        for stack in read_assembly(example / "cdk.out").resolved().stacks
    ]
    assert found == expected
