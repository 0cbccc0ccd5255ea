"""What can be switched off, and how it stands."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

UNRESERVED = "unreserved"


SCALING_ACTIVITIES = ("DynamicScalingIn", "DynamicScalingOut", "ScheduledScaling")


class SwitchKind(StrEnum):
    """In the order of switching off: what makes work stops before what does it."""

    RULE = "rule"
    SCHEDULE = "schedule"
    MAPPING = "event source mapping"
    FUNCTION = "function"
    SCALING = "auto scaling"
    SERVICE = "service"

    @property
    def off(self) -> str:
        if self is SwitchKind.SCALING:
            return scaling_value(SCALING_ACTIVITIES)
        return "0" if self in (SwitchKind.FUNCTION, SwitchKind.SERVICE) else "DISABLED"


def scaling_value(held: tuple[str, ...]) -> str:
    return f"holding {'+'.join(held) or 'nothing'}"


@dataclass(frozen=True, slots=True)
class Switch:
    kind: SwitchKind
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
