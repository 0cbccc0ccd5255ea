"""The resources that CloudFormation may need, to delete a tree's custom resources."""

import re
from collections.abc import Sequence
from typing import Any

from ..model.forecast import Part
from . import types
from .templates.parse import mapping
from .templates.resolve import known, strings
from .types import type_of

_WORD = re.compile(r"[\w-]+")
_FRAMEWORK_VARIABLE = "USER_ON_EVENT_FUNCTION_ARN"


def provider_paths(parts: Sequence[Part]) -> frozenset[str]:
    """Each provider, and all that it names in turn, such as onEvent and isComplete handlers."""
    found: set[str] = set()
    named = {word for part in parts for word in _asked_for_by(part)}
    while more := [p for p in parts if p.path not in found and _serves(p, named)]:
        found.update(part.path for part in more)
        named.update(word for part in more for word in words_in(part.properties))
        named.update(word for part in more for word in name_of(part))
    return frozenset(found)


def has_unknown_provider(parts: Sequence[Part]) -> bool:
    custom = (part for part in parts if part.goes and types.is_custom(part.type))
    return any(not known(part.properties.get("ServiceToken")) for part in custom)


def words_in(value: Any) -> set[str]:
    """A resource's name is one of these, whether it is given alone or in an ARN or a URL."""
    return {word for _, text in strings(value) for word in _WORD.findall(text)}


def _asked_for_by(part: Part) -> set[str]:
    if not types.is_custom(part.type):
        return set()
    # CDK's own handlers name functions that they configure. Another may call what it names.
    only_configures = type_of(part.type).is_known_handler
    return words_in(part.properties.get("ServiceToken") if only_configures else part.properties)


def _serves(part: Part, named: set[str]) -> bool:
    record = type_of(part.type)
    if record.relays:
        return relays_from(part, named)
    variables = mapping(mapping(part.properties.get("Environment")).get("Variables"))
    is_named = record.can_provide and not named.isdisjoint(name_of(part))
    return is_named or _FRAMEWORK_VARIABLE in variables


def relays_from(part: Part, named: set[str]) -> bool:
    """Whether it passes on what reaches one of the named resources."""
    source = str(part.properties.get(type_of(part.type).relays, ""))
    return not named.isdisjoint(_last_word(source))


def name_of(part: Part) -> list[str]:
    return _last_word(part.physical_id)


def _last_word(text: str) -> list[str]:
    return _WORD.findall(text.removesuffix(".fifo"))[-1:]
