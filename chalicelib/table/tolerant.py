"""The table for work that deletes no stack, and so may go on past what a newer version added."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from .rows import LAST, Key, Row, Table, Write


@dataclass(frozen=True)
class TolerantTable:
    """Its rows are decoded as far as they are understood. One read in part cannot be written."""

    beneath: Table

    def get(self, keys: Iterable[Key]) -> dict[Key, Row]:
        return {key: replace(row, tolerant=True) for key, row in self.beneath.get(keys).items()}

    def query(
        self,
        partition: str,
        first: str = "",
        last: str = LAST,
        *,
        limit: int | None = None,
        backwards: bool = False,
    ) -> list[Row]:
        rows = self.beneath.query(partition, first, last, limit=limit, backwards=backwards)
        return [replace(row, tolerant=True) for row in rows]

    def due(self, now: datetime) -> list[Key]:
        return self.beneath.due(now)

    def commit(self, writes: Sequence[Write]) -> dict[Key, str]:
        return self.beneath.commit(writes)
