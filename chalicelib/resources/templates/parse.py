"""Template text, JSON or YAML, as plain values with intrinsic functions in their long form."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from ...errors import JanitorError

# CloudFormation takes 1 MB. Transforms and JSON escapes can make the text that it returns longer.
MAX_CHARACTERS = 8_000_000
MAX_DEPTH = 100
MAX_VALUES = 1_000_000

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

# GetTemplate returns "?" for whatever is not ASCII, and to YAML that is syntax. So the parser is
# given letters in its place.
_MASK = "Qm7x0Zk3"
_LOST_BYTE_ORDER_MARK = re.compile(r"\A\?{1,3}(?![ ?:])")
_EXPLICIT_KEY = re.compile(r" *(?:[-:] +)*\?(?!\S)")


class TemplateError(JanitorError):
    """The text is not a template that can be examined."""


@dataclass(frozen=True, slots=True)
class Template:
    parameters: dict[str, Any]
    mappings: dict[str, Any]
    conditions: dict[str, Any]
    resources: dict[str, dict[str, Any]]
    outputs: dict[str, Any]


def parse_template(text: str) -> Template:
    if len(text) > MAX_CHARACTERS:
        raise TemplateError(f"the template is longer than {MAX_CHARACTERS:,} characters")
    document = _load(_LOST_BYTE_ORDER_MARK.sub("", text))
    _check_size(document)
    if "<<:" in text:
        document = _merged(document)
    if not isinstance(document, dict) or not isinstance(document.get("Resources"), dict):
        raise TemplateError("the template has no Resources section")
    for name, resource in document["Resources"].items():
        if not isinstance(resource, dict) or not isinstance(resource.get("Type"), str):
            raise TemplateError(f"the template's resource {name[:80]!r} has no Type")
    return Template(
        parameters=mapping(document.get("Parameters")),
        mappings=mapping(document.get("Mappings")),
        conditions=mapping(document.get("Conditions")),
        resources=document["Resources"],
        outputs=mapping(document.get("Outputs")),
    )


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _load(text: str) -> Any:
    try:
        # Numbers stay as written, as they do in YAML below: an account id may begin with 0.
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
    except RecursionError:
        raise _too_deep() from None
    except ValueError:
        pass
    try:
        events = yaml.parse(_masked(text), Loader=_Loader)
        first = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
        return first and _build(first, events, {}, 0)
    except (yaml.YAMLError, UnicodeError) as error:
        # The parser's own message would quote the template.
        mark = getattr(error, "problem_mark", None)
        where = f" (line {mark.line + 1})" if mark else ""
        raise TemplateError(f"the template is neither JSON nor YAML{where}") from None


def _masked(text: str) -> str:
    """Only the "?" of an explicit key stays: one that a ":" answers further down, in its column."""
    if "?" not in text:
        return text
    lines = text.split("\n")
    masked = [line.replace("?", _MASK) for line in lines]
    unanswered: list[tuple[int, int]] = []  # columns, each with its line
    for number, line in enumerate(lines):
        content = line.lstrip(" ")
        if not content.strip() or content.startswith("#"):
            continue
        indent = len(line) - len(content)
        while unanswered and unanswered[-1][0] >= indent:
            column, asked = unanswered.pop()
            if column == indent and content[:2].rstrip() == ":":
                masked[asked] = masked[asked].replace(_MASK, "?", 1)
        if key := _EXPLICIT_KEY.match(line):
            unanswered.append((key.end() - 1, number))
    return "\n".join(masked)


def _build(event: Any, events: Iterator[Any], anchors: dict[str, Any], depth: int) -> Any:
    """Build from the parser's events, because PyYAML's own builders have no depth limit."""
    if depth > MAX_DEPTH:
        raise _too_deep()
    if isinstance(event, yaml.AliasEvent):
        if event.anchor not in anchors:
            raise TemplateError("the template has a YAML alias with no finished anchor")
        return anchors[str(event.anchor)]
    if isinstance(event, yaml.ScalarEvent):
        value: Any = event.value.replace(_MASK, "?")
    else:
        items = []
        while not isinstance(child := next(events), yaml.CollectionEndEvent):
            items.append(_build(child, events, anchors, depth + 1))
        value = _pairs(items) if isinstance(event, yaml.MappingStartEvent) else items
    if event.tag and event.tag.startswith("!") and (name := event.tag[1:]):
        value = {name if name in {"Ref", "Condition"} else f"Fn::{name}": value}
    if event.anchor:
        anchors[event.anchor] = value
    return value


def _pairs(items: list[Any]) -> dict[str, Any]:
    if not all(isinstance(key, str) for key in items[::2]):
        raise TemplateError("the template has a key that is not text")
    return dict(zip(items[::2], items[1::2], strict=True))


def _merged(value: Any) -> Any:
    """Apply YAML's merge keys. This copies, so it must wait until the size has been checked."""
    if isinstance(value, list):
        return [_merged(item) for item in value]
    if not isinstance(value, dict):
        return value
    own = {key: _merged(item) for key, item in value.items()}
    bases = own.pop("<<", [])
    for base in bases if isinstance(bases, list) else [bases]:
        own = mapping(base) | own
    return own


def _check_size(document: Any) -> None:
    """Measure the document as if its aliases were written out."""
    level, values, characters = [document], 1, 0
    for _ in range(MAX_DEPTH):
        below: list[Any] = []
        for value in level:
            if isinstance(value, str):
                characters += len(value)
            elif isinstance(value, dict | list):
                values += len(value)
                below.extend(value.values() if isinstance(value, dict) else value)
            if values > MAX_VALUES or characters > MAX_CHARACTERS:
                raise TemplateError("the template is too large once its aliases are written out")
        if not below:
            return
        level = below
    raise _too_deep()


def _too_deep() -> TemplateError:
    return TemplateError(f"the template is nested more than {MAX_DEPTH} levels deep")
