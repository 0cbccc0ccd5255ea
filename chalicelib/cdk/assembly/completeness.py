"""Signs that an assembly which loads cleanly still lacks stacks that the app declares."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...errors import BadInputError
from ...model.text import count, listed
from .files import MANIFEST, STAGE, SYNTHESIZE_AGAIN, TREE, Folder, Json, exists, folders, read_json
from .files import field as typed

_STACK_CLASSES = ("aws-cdk-lib.Stack", "@aws-cdk/core.Stack", "monocdk.Stack")


def refuse_stage_folder(root: Folder) -> None:
    """A Stage's folder looks like a whole assembly, and would drop every other Stage."""
    # The name also gives away a Stage that was copied out, or left over from an earlier synthesis.
    named_like_one = root.path.name.startswith("assembly-") and not root.of_type(TREE)
    if named_like_one or root.path in _stage_folders_of(root.path.parent):
        raise BadInputError(
            f"{str(root.path)!r} is one Stage of an assembly: "
            "name the whole assembly, usually cdk.out, and choose the Stage with --stage"
        )


def _stage_folders_of(parent: Path) -> list[Path]:
    # Any other manifest.json that happens to lie there is none of our business.
    with contextlib.suppress(BadInputError):
        folder = next(folders(parent))
        names = [folder.field(s.properties, "directoryName", str) for s in folder.of_type(STAGE)]
        return [folder.locate(name) for name in names]
    return []


def refuse_missing_context(folder: Folder) -> None:
    if missing := folder.field(folder.manifest, "missing", list, []):
        raise BadInputError(
            f"{str(folder.path / MANIFEST)!r} was made with context missing "
            f"({count(len(missing), 'lookup')}), so it may lack stacks: "
            "run `cdk synth` with credentials for the lookups, and commit cdk.context.json"
        )


def refuse_failed_validation(root: Folder, stage: str | None) -> None:
    """As for CDK, what is wrong with other Stages does not hold this one up."""
    file = root.locate("validation-report.json")
    if not exists(file):
        return
    report = read_json(file)
    verdicts = [report, *typed(file, report, "pluginReports", list, [])]
    failures = [v for v in verdicts if isinstance(v, dict) and v.get("conclusion") == "failure"]
    if not all(stage and _lies_outside(failure, stage) for failure in failures):
        raise BadInputError(
            f"the synthesis failed validation, as {str(file)!r} shows: "
            f"fix the errors and {SYNTHESIZE_AGAIN}"
        )


def _lies_outside(failure: Json, stage: str) -> bool:
    try:
        errors = [v for v in failure["violations"] if v.get("severity") != "warning"]
        places = [[c["constructPath"] for c in v["violatingConstructs"]] for v in errors]
        paths = [f"{path.strip('/')}/".lstrip("/") for each in places for path in each]
    except (AttributeError, KeyError, TypeError):
        return False
    own = f"{stage}/"
    related = any(path.startswith(own) or own.startswith(path) for path in paths)
    return bool(places) and all(places) and not related


def refuse_lost_stacks(root: Folder, stack_paths: Sequence[str | None]) -> None:
    """Compare the manifests' stacks with the construct tree, where the assembly has one."""
    for tree in root.of_type(TREE):
        file = root.locate(root.field(tree.properties, "file", str))
        if not exists(file):
            continue
        in_tree = list(_stacks_in(file))
        # Old versions record no paths in the manifest, which leaves only the count to compare.
        lost = [] if None in stack_paths else sorted(set(in_tree) - set(stack_paths))
        if lost or len(in_tree) > len(stack_paths):
            which = listed(map(repr, lost)) or count(len(in_tree) - len(stack_paths), "stack")
            raise BadInputError(
                f"{file.name!r} has stacks that the manifests lack ({which}): a synthesis failed "
                "halfway, or two stack or Stage ids differ only in special characters; "
                f"give them distinct ids if so, and {SYNTHESIZE_AGAIN}"
            )


def _stacks_in(file: Path) -> Iterator[str]:
    """CDK deploys without reading the tree, whose shape has changed: only a stack in it counts."""
    waiting = [read_json(file).get("tree")]
    while waiting:
        node = waiting.pop()
        if not isinstance(node, dict):
            continue
        info, children = node.get("constructInfo"), node.get("children")
        if isinstance(info, dict) and info.get("fqn") in _STACK_CLASSES:
            yield typed(file, node, "path", str)
        # Early versions wrote a list, and later ones an object by id.
        if isinstance(children, dict | list):
            waiting.extend(children.values() if isinstance(children, dict) else children)
