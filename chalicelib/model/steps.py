"""What the janitor does to an orphan, in order. The gate walks this list."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date

from .case import Case


def _deletion_is_counted(case: Case, today: date) -> bool:
    return case.half_deleted or case.counted_on == today


@dataclass(frozen=True, kw_only=True)
class Step:
    """By default a step needs all that the deletion needs, and shares its daily allowance."""

    # Of the folder under steps/ whose step.py takes it.
    name: str
    is_owed: Callable[[Case], bool]
    # What the case is waiting for when only this step is left to take, and after a setback.
    awaited: str
    awaited_again: str = "another try"
    # As in "before it is deleted".
    done: str
    # Only for what can be undone. It then needs no rule that deletes, and one approval at most.
    during_quarantine: bool = False
    # With a counter of its own, so that stacks handled on many days are not all deleted on one.
    counter: str | None = None
    is_counted: Callable[[Case, date], bool] = _deletion_is_counted


SUSPEND = Step(
    name="suspend",
    is_owed=lambda case: case.awaits_suspension,
    awaited="its compute to be switched off",
    awaited_again="its compute to be switched off",
    done="switched off",
    during_quarantine=True,
    counter="suspensions",
    is_counted=lambda case, today: case.suspension_counted_on == today,
)
DELETE = Step(
    name="delete", is_owed=lambda _: True, awaited="nothing: it is due for deletion", done="deleted"
)

STEPS = [SUSPEND, DELETE]


def steps_owed(case: Case) -> Iterator[Step]:
    return (step for step in STEPS if step.is_owed(case))


def next_step(case: Case) -> Step:
    return next(steps_owed(case))
