"""One list names every check."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import chalicelib
from chalicelib.model.finding import Code

SOURCE = Path(chalicelib.__file__).parent
FINDINGS = SOURCE / "judge" / "findings"
OUTSIDE_THE_LIST = {
    # It needs the consumers of all the account's orphans, so it runs after each has been checked.
    "cycle_findings",
    # The list takes their results, which many orphans share.
    "gap_findings",
    "unseen_findings",
}


def definitions(paths):
    """The source of each top-level function and constant, by name."""
    found = defaultdict(list)
    for node in (node for path in paths for node in ast.parse(path.read_bytes()).body):
        if isinstance(node, ast.FunctionDef):
            found[node.name].append(node)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            found[ast.unparse(target)].append(node)
    return found


def reached_from(*names):
    defined, reached, waiting = definitions(FINDINGS.glob("*.py")), {}, list(names)
    while waiting:
        if (name := waiting.pop()) in defined and name not in reached:
            reached[name] = " ".join(map(ast.unparse, defined[name]))
            used = (node for top in defined[name] for node in ast.walk(top))
            waiting += [node.id for node in used if isinstance(node, ast.Name)]
    return reached


def test_every_code_comes_from_the_list():
    named = re.findall(r"\bCode\.([A-Z_]+)", " ".join(reached_from("CHECKS").values()))
    assert set(named) == {code.name for code in Code}


def test_nothing_else_makes_a_finding():
    makers = {
        node.name
        for path in SOURCE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.FunctionDef)
        for call in ast.walk(node)
        if isinstance(call, ast.Call) and ast.unparse(call.func) == "finding"
        if not ast.unparse(call.args[0]).endswith(".code")  # which copies one
    }
    assert makers - reached_from("CHECKS").keys() == OUTSIDE_THE_LIST


def test_the_manual_has_a_row_for_every_code():
    manual = (SOURCE.parent / "docs" / "findings.md").read_text()
    assert set(Code) <= set(re.findall(r"^\| \[?`([a-z-]+)`", manual, re.MULTILINE))
