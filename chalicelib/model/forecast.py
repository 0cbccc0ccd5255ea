"""What deleting a stack would do to each resource in its nested tree."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from .stack import Stack


class Fate(StrEnum):
    DESTROYED = "destroyed"
    SNAPSHOTTED = "snapshotted"
    RETAINED = "retained"


@dataclass(frozen=True, slots=True)
class ResourceFate:
    # Logical ids from the root down, such as "Storage/Orders" for a table in a nested stack.
    path: str
    type: str
    physical_id: str | None
    fate: Fate
    holds_data: bool = False
    # A handler deletes its contents, even if the resource itself is retained.
    emptied: bool = False

    @property
    def loses_data(self) -> bool:
        return self.emptied or (self.holds_data and self.fate is Fate.DESTROYED)


@dataclass(frozen=True, slots=True, kw_only=True)
class Part:
    """A resource that exists in a tree, with its properties resolved as far as they can be."""

    stack: Stack
    path: str
    type: str
    physical_id: str
    properties: Mapping[str, Any]
    fate: Fate

    @property
    def goes(self) -> bool:
        return self.fate is not Fate.RETAINED

    def __str__(self) -> str:
        return f"{self.path} ({self.type})"


@dataclass(frozen=True, slots=True, kw_only=True)
class Probed:
    """What the services themselves said about a tree."""

    # Whether deletion protection is on, by path, for the types whose service can be asked.
    protection: Mapping[str, bool]
    # Paths of the buckets, repositories, queues and parameters that hold something.
    filled: frozenset[str] = frozenset()
    # ARNs of the service role and the custom-resource providers that no longer exist.
    missing: frozenset[str] = frozenset()
