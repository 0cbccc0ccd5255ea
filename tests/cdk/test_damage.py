import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from chalicelib.cdk.assembly import files, read_assembly
from chalicelib.errors import BadInputError

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "tests/fixtures/assemblies"
STAGES = EXAMPLES / "stages/cdk.out"
WHOLE = read_assembly(STAGES)
FILES = sorted(str(p.relative_to(STAGES)) for p in STAGES.rglob("*") if p.is_file())
STAGE = next(name for name in FILES if name.endswith("/manifest.json")).split("/")[0]
NEEDED = [name for name in FILES if name.endswith(("manifest.json", ".template.json"))]


@pytest.fixture
def out(tmp_path):
    return shutil.copytree(STAGES, tmp_path / "cdk.out")


def edit(file, change):
    document = json.loads(file.read_bytes())
    change(document)
    file.write_text(json.dumps(document))


def first_stack(manifest):
    return next(a for a in manifest["artifacts"].values() if a["type"] == files.STACK)


def refusal(path):
    with pytest.raises(BadInputError) as caught:
        read_assembly(path)
    assert str(caught.value).isprintable()
    return str(caught.value)


@pytest.mark.parametrize("name", NEEDED)
@pytest.mark.parametrize("kept", [None, 0, 40], ids=["missing", "empty", "cut"])
def test_a14_a_half_written_assembly_is_refused_naming_the_file(out, name, kept):
    if kept is None:
        (out / name).unlink()
    else:
        os.truncate(out / name, kept)
    assert Path(name).name in refusal(out)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_the_same(out, encoding):
    for name in FILES:
        text = (out / name).read_text(encoding="utf-8")
        (out / name).write_text(text, encoding=encoding, newline="\r\n")
    assert read_assembly(out) == WHOLE


@pytest.mark.parametrize("name", ["absent", "cdk.out/manifest.json", "."])
def test_a_wrong_path_says_what_to_name(out, name):
    assert "usually cdk.out" in refusal(out.parent / name)


@pytest.mark.parametrize(
    ("directory", "cause"),
    [("../other", "outside"), ("link", "outside"), (".", "leads back"), ("a\0b", "file name")],
)
def test_a_stage_cannot_lead_out_of_the_assembly_or_round_in_a_loop(out, directory, cause):
    (out / "link").symlink_to(shutil.copytree(out / STAGE, out.parent / "other"))
    edit(
        out / "manifest.json",
        lambda m: m["artifacts"][STAGE]["properties"].update(directoryName=directory),
    )
    assert cause in refusal(out)


def test_a_template_outside_the_assembly_is_not_read(out):
    (out.parent / "t.json").write_text("{}")
    edit(
        out / "manifest.json",
        lambda m: first_stack(m)["properties"].update(templateFile="../t.json"),
    )
    assert "outside the assembly" in refusal(out)


def test_a_stage_folder_is_not_a_whole_assembly_even_when_copied_out(out, tmp_path_factory):
    assert "--stage" in refusal(out / STAGE)
    assert "--stage" in refusal(shutil.copytree(out / STAGE, tmp_path_factory.mktemp("ci") / STAGE))
    (out / STAGE).rename(out / "renamed")
    edit(
        out / "manifest.json",
        lambda m: m["artifacts"][STAGE]["properties"].update(directoryName="renamed"),
    )
    assert "--stage" in refusal(out / "renamed")


def test_a_whole_assembly_may_have_any_name_and_any_neighbour(out):
    (out.parent / "manifest.json").write_text('{"name": "a web app"}')
    assert read_assembly(out.rename(out.parent / "assembly-prod")) == WHOLE


def test_a_stage_from_another_synthesis_is_refused_though_the_count_matches(out):
    edit(out / STAGE / "manifest.json", lambda m: first_stack(m).update(displayName="Prod/New"))
    assert "that the manifests lack" in refusal(out)


def test_an_unknown_artifact_type_is_refused_but_a_newer_schema_is_not(out):
    edit(out / "manifest.json", lambda m: m.update(version="999.0.0"))
    assert read_assembly(out) == WHOLE
    edit(out / "manifest.json", lambda m: m["artifacts"].update(New={"type": "cdk:stack-set"}))
    assert "cdk:stack-set" in refusal(out)


def test_only_a_failed_validation_is_refused(out):
    report = out / "validation-report.json"
    report.write_text('{"pluginReports": [{"conclusion": "success"}]}')
    assert read_assembly(out) == WHOLE
    edit(report, lambda r: r["pluginReports"].append({"conclusion": "failure"}))
    assert "failed validation" in refusal(out)


def test_an_oversized_or_bottomless_file_is_refused(out):
    os.truncate(out / "tree.json", files.MAX_FILE_BYTES + 1)
    assert "256 MiB" in refusal(out)
    (out / "tree.json").write_text("[" * 200_000)
    assert "too deeply" in refusal(out)


def with_lists(node):
    return node | {"children": [with_lists(child) for child in node.get("children", {}).values()]}


def test_an_old_tree_with_lists_is_read():
    old = ROOT / "tests/fixtures/faults/templates/manifest-tree-with-lists/cdk.out"
    assert len(read_assembly(old).stacks) == 1


@pytest.mark.parametrize(
    "tree",
    [
        None,
        [],
        {"children": None},
        {"children": [None, "Old"]},
        {"children": {"Old": None}},
        {"constructInfo": None},
        {"constructInfo": {"fqn": ["a"]}},
    ],
    ids=str,
)
def test_a_tree_of_any_shape_is_accepted_if_it_shows_no_lost_stack(out, tree):
    edit(out / "tree.json", lambda document: document.update(tree=tree))
    assert read_assembly(out) == WHOLE


def test_a_tree_with_lists_still_shows_a_lost_stack(out):
    edit(out / "tree.json", lambda document: document.update(tree=with_lists(document["tree"])))
    assert read_assembly(out) == WHOLE
    lost = {"path": "Lost", "constructInfo": {"fqn": "@aws-cdk/core.Stack"}}
    edit(out / "tree.json", lambda document: document["tree"]["children"].append(lost))
    assert "'Lost'" in refusal(out)


def write_manifest(folder, artifacts):
    folder.mkdir(exist_ok=True)
    (folder / "t.json").write_text("{}")
    (folder / "manifest.json").write_text(json.dumps({"version": "55.0.0", "artifacts": artifacts}))


def stack_entry(*dependencies):
    return {
        "type": files.STACK,
        "environment": "aws://111111111111/us-east-1",
        "properties": {"templateFile": "t.json"},
        "dependencies": dependencies,
    }


def test_a_chain_of_5000_stacks_is_read_and_one_more_is_refused(tmp_path):
    chain = {"S0": stack_entry()} | {f"S{n}": stack_entry(f"S{n - 1}") for n in range(1, 5000)}
    write_manifest(tmp_path, chain)
    assert len(read_assembly(tmp_path).manifest("shop").stacks) == 5000
    write_manifest(tmp_path, chain | {"More": stack_entry()})
    assert "limit is 5,000" in refusal(tmp_path)


def test_stages_nest_to_any_depth(tmp_path):
    folder = tmp_path
    for _ in range(150):
        write_manifest(folder, {"s": {"type": files.STAGE, "properties": {"directoryName": "s"}}})
        folder /= "s"
    write_manifest(folder, {"Deep": stack_entry()})
    assert [stack.target.name for stack in read_assembly(tmp_path).stacks] == ["Deep"]


def test_the_reader_loads_no_heavy_library():
    probe = "import sys, chalicelib.cdk.assembly; print({'boto3', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], cwd=ROOT, text=True) == "set()\n"


def read_with(name, content):
    """The example's stacks with one file replaced, or None if that is refused."""
    with tempfile.TemporaryDirectory() as scratch:
        out = shutil.copytree(STAGES, Path(scratch) / "cdk.out")
        (out / name).write_bytes(content)
        try:
            assembly = read_assembly(out)
            assembly.manifest("shop", account="111111111111", region="us-east-1")
        except BadInputError as error:
            assert str(error).isprintable()  # noqa: PT017 - either outcome is allowed
            return None
        return assembly


@seed(13676)
@settings(max_examples=100, deadline=None, database=None)
@given(st.sampled_from(FILES), st.floats(0, 1))
def test_a_file_cut_anywhere_is_refused_or_changes_nothing(name, share):
    content = (STAGES / name).read_bytes()
    assert read_with(name, content[: int(len(content) * share)]) in (None, WHOLE)


def slots(value):
    keys = value if isinstance(value, dict) else range(len(value))
    for key in keys:
        if key != "flags":  # hundreds of entries that nothing reads
            yield value, key
            if isinstance(value[key], dict | list):
                yield from slots(value[key])


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(st.characters()) | st.just("none"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


@seed(13676)
@settings(max_examples=400, deadline=None, database=None)
@given(st.sampled_from(["manifest.json", f"{STAGE}/manifest.json", "tree.json"]), st.data())
def test_any_value_removed_or_replaced_is_refused_or_loses_no_stack(name, data):
    document = json.loads((STAGES / name).read_bytes())
    places = list(slots(document))
    holder, key = places[data.draw(st.integers(0, len(places) - 1))]
    if data.draw(st.booleans()):
        del holder[key]
    else:
        holder[key] = data.draw(ANY_JSON)
    assembly = read_with(name, json.dumps(document).encode())
    if assembly is not None:
        assert len(assembly.stacks) == len(WHOLE.stacks)
        # Another valid name is another valid assembly; nothing else may move a stack.
        if key != "stackName":
            assert [s.target for s in assembly.stacks] == [s.target for s in WHOLE.stacks]
