"""Read, decide and write again when another writer got there first."""

import random
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from ..errors import ConflictError

T = TypeVar("T")

_TRIES = 12


def retrying(attempt: Callable[[], T]) -> T:
    for tried in range(_TRIES - 1):
        with suppress(ConflictError):
            return attempt()
        time.sleep(random.uniform(0, 0.005 * tried**2))  # noqa: S311 (jitter, not a secret)
    return attempt()
