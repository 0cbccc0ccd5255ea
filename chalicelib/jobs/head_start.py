"""Beginning to judge accounts while others are still being read.

Most of a judgement's time goes on what only the orphan's own account can tell. That much may go
ahead. Anything else that it reads, and whatever it concludes, waits until all accounts are indexed.
"""

import threading
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from ..cases.store import CLOSED, OPEN
from ..deployments.store import DEPLOYMENT
from ..parallel import Once
from ..table.rows import LAST, Key, Row, Table, Write

# No account's survey writes these. A kind of row that is not named here waits.
_READ_AHEAD = frozenset({OPEN, CLOSED, DEPLOYMENT, "ACCOUNT", "RECORD", "TRAIL", "UNCLAIMED"})
# How far CloudTrail has been read is no conclusion.
_WRITTEN_AHEAD = frozenset({"TRAIL"})
# Every account asks for its share of these, so one query serves them all.
_READ_WHOLE = frozenset({OPEN, "UNCLAIMED"})


class CalledOffError(Exception):
    """Not a JanitorError, which a judgement would take for a failed read, and go on."""


class HeadStart:
    """The table, for the judgements that go ahead."""

    def __init__(self, beneath: Table) -> None:
        self._beneath = beneath
        self._whole: Once[str, dict[Key, Row]] = Once(
            lambda partition: {row.key: row for row in beneath.query(partition)}
        )
        self._ended = threading.Event()
        self.may_conclude = False

    def end(self, *, may_conclude: bool) -> None:
        self.may_conclude = may_conclude
        self._ended.set()

    def wait(self) -> None:
        self._ended.wait()
        if not self.may_conclude:
            raise CalledOffError

    def get(self, keys: Iterable[Key]) -> dict[Key, Row]:
        wanted = list(keys)
        partitions = {key.partition for key in wanted}
        self._wait_unless(partitions, _READ_AHEAD)
        if self._ended.is_set() or not partitions <= _READ_WHOLE:
            return self._beneath.get(wanted)
        return {key: row for key in wanted if (row := self._whole(key.partition).get(key))}

    def query(self, partition: str, first: str = "", last: str = LAST, **options: Any) -> list[Row]:
        self._wait_unless([partition], _READ_AHEAD)
        if self._ended.is_set() or partition not in _READ_WHOLE or any(options.values()):
            return self._beneath.query(partition, first, last, **options)
        return [row for key, row in self._whole(partition).items() if first <= key.sort <= last]

    def due(self, now: datetime) -> list[Key]:
        self.wait()
        return self._beneath.due(now)

    def commit(self, writes: Sequence[Write]) -> dict[Key, str]:
        self._wait_unless((write.key.partition for write in writes), _WRITTEN_AHEAD)
        return self._beneath.commit(writes)

    def _wait_unless(self, partitions: Iterable[str], kinds: frozenset[str]) -> None:
        if any(partition.partition("#")[0] not in kinds for partition in partitions):
            self.wait()
