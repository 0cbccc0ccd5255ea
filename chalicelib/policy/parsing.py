"""Reading a policy from the YAML that people type."""

from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ..errors import BadInputError
from . import schema as sections
from .schema import Policy

MAX_POLICY_BYTES = 256 * 1024
_MAX_DEPTH = 20
_LONGEST_VALUE = 600
_MAX_EXPANDED_SIZE = 2 * MAX_POLICY_BYTES
_SIZE_OF_A_NODE = 4
_MERGE = "<<"


@lru_cache(maxsize=4)
def parse_policy(text: str) -> Policy:
    if len(text.encode()) > MAX_POLICY_BYTES:
        raise BadInputError(f"a policy is at most {MAX_POLICY_BYTES // 1024} KB")
    try:
        _refuse_excess(text)
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        problem = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise BadInputError(f"the policy is not valid YAML: {problem}") from error
    if not isinstance(root, yaml.MappingNode):
        raise BadInputError("the policy must hold keys, at least `rules:`")
    reader = _Reader()
    try:
        return Policy.model_validate(reader.read(root, ()))
    except ValidationError as error:
        # A misspelt key also makes the real one missing, and the misspelling is the better clue.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise BadInputError(reader.explain(first)) from error


def _refuse_excess(text: str) -> None:
    depth = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH:
            raise BadInputError(f"the policy nests deeper than {_MAX_DEPTH} levels")
        if isinstance(event, yaml.ScalarEvent) and len(event.value) > _LONGEST_VALUE:
            raise BadInputError(
                f"the policy has a value of over {_LONGEST_VALUE} characters, "
                f"starting {event.value[:40]!r}: look for a missing quote"
            )


class _Reader:
    """Keeps every scalar as text, since YAML would read account 012345670123 as an octal number."""

    def __init__(self) -> None:
        self._lines: dict[tuple[str | int, ...], int] = {}
        self._size = 0

    def read(self, node: yaml.Node, path: tuple[str | int, ...]) -> Any:
        self._lines.setdefault(path, node.start_mark.line + 1)
        self._size += _SIZE_OF_A_NODE + len(node.value)
        if len(path) > _MAX_DEPTH or self._size > _MAX_EXPANDED_SIZE:
            raise BadInputError("the policy's aliases expand too far: write the values out")
        if isinstance(node, yaml.SequenceNode):
            return [self.read(item, (*path, n)) for n, item in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            return node.value
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise BadInputError(f"policy line {line}: a key must be plain text")
            if key.value in mapping:
                raise BadInputError(f"policy line {line}: {key.value!r} is given twice: keep one")
            self._lines[*path, key.value] = line
            mapping[key.value] = self.read(value, (*path, key.value))
        # As in YAML's `<<: *defaults`, where the mapping's own keys win.
        merged = mapping.pop(_MERGE) if isinstance(mapping.get(_MERGE), dict) else {}
        return merged | mapping

    def explain(self, problem: ErrorDetails) -> str:
        path = problem["loc"]
        line = next(
            self._lines[path[:n]] for n in range(len(path), -1, -1) if path[:n] in self._lines
        )
        where = "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in path).lstrip(".")
        where = where if where.isprintable() else repr(where)
        match problem["type"]:
            case "extra_forbidden":
                cause = f"is not a known key{_suggestion(str(path[-1]))}"
            case "missing":
                cause = "is required"
            case "model_type" | "dict_type":
                cause = "must hold keys with values"
            case "tuple_type":
                cause = "must be a list"
            case _:
                cause = problem["msg"].removeprefix("Value error, ")
        return f"policy line {line}: {where}: {cause}"


def _suggestion(key: str) -> str:
    models = [
        m for m in vars(sections).values() if isinstance(m, type) and issubclass(m, BaseModel)
    ]
    known = {name for model in models for name in model.model_fields}
    if key in known:
        return " here: check its indentation"
    close = get_close_matches(key.lower(), sorted(known), n=1)
    return f": did you mean {close[0]!r}?" if close else ": remove it"
