"""What can be switched off, and how it stands."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Switch:
    # The name of a SwitchKind.
    kind: str
    path: str
    name: str
    # The event bus, schedule group or cluster.
    within: str = ""
    # Labels of the switches that must be off for as long as this one is.
    needs: tuple[str, ...] = ()
    # Its template said "off" all along, so a redeploy that still says so has changed nothing.
    declared_off: bool = False

    @property
    def label(self) -> str:
        return f"{self.path} ({self.kind})"


@dataclass(frozen=True, slots=True)
class Reading:
    value: str
    # The whole definition, for the services that cannot change one field alone.
    definition: Mapping[str, Any] = field(default_factory=dict)
    # Why switching it off could not be undone exactly.
    obstacle: str | None = None
