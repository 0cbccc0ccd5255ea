"""Reading JSON that a newer version wrote, as far as this one understands it."""

from collections.abc import Callable
from enum import StrEnum
from functools import cache, partial
from typing import Any, TypeVar

from pydantic import TypeAdapter
from pydantic_core import SchemaValidator, core_schema

T = TypeVar("T")


def read_tolerantly(kind: type[T], body: bytes) -> T:
    """Unknown keys are passed over, and an unknown word stays as it came, equal to no known one.

    Raises ValidationError if something is missing, or is of another type.
    """
    value: T = _validator(kind).validate_json(body)
    return value


def _tolerant_validator(kind: type) -> SchemaValidator:
    return SchemaValidator(_opened(TypeAdapter(kind).core_schema))


_validator: Callable[[type], SchemaValidator] = cache(_tolerant_validator)


def _opened(node: Any) -> Any:
    """A copy of a pydantic schema, in which enums take any word and named tuples may be longer."""
    if isinstance(node, list):
        return [_opened(item) for item in node]
    if not isinstance(node, dict):
        return node
    schema: Any = {key: _opened(value) for key, value in node.items()}
    if node.get("type") == "enum" and issubclass(node["cls"], StrEnum):
        return core_schema.no_info_after_validator_function(
            partial(_member, node["cls"]), core_schema.str_schema(), ref=node.get("ref")
        )
    if node.get("type") == "call":
        ref, known = schema.pop("ref", None), len(node["function"]._fields)
        return core_schema.no_info_before_validator_function(
            lambda items: items[:known] if isinstance(items, list) else items, schema, ref=ref
        )
    return schema


def _member(words: type[StrEnum], word: str) -> StrEnum:
    try:
        return words(word)
    except ValueError:
        # Of the enum's class, so that its properties answer, but never listed among its members.
        stranger = str.__new__(words, word)
        stranger._name_ = stranger._value_ = word
        return stranger
