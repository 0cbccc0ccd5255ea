"""Typed values in table rows, as compressed JSON."""

import json
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter

from ..model.stored import Stored
from .rows import ANY, LAST, Key, Put, Row, Table

T = TypeVar("T", bound=Stored)
Migration = Callable[[dict[str, Any]], dict[str, Any]]


class Documents(Generic[T]):
    """Reads values of one type, and builds the writes that store them."""

    def __init__(self, kind: type[T], migrations: Mapping[int, Migration] | None = None) -> None:
        """Each migration is filed under the format that it leads to."""
        self._kind = kind
        self._migrations = sorted((migrations or {}).items())

    @cached_property
    def _adapter(self) -> TypeAdapter[T]:
        # Built on first use, because each costs a cold Lambda several milliseconds.
        return TypeAdapter(self._kind)

    def decode(self, row: Row) -> T:
        body = zlib.decompress(row.body)
        for leads_to, migrate in self._migrations:
            if row.format < leads_to:
                body = json.dumps(migrate(json.loads(body))).encode()
        return replace(self._adapter.validate_json(body), etag=row.etag)

    def get(self, table: Table, key: Key) -> T | None:
        return next(iter(self.get_many(table, [key])), None)

    def get_many(self, table: Table, keys: Iterable[Key]) -> list[T]:
        return [self.decode(row) for _, row in sorted(table.get(keys).items())]

    def query(self, table: Table, partition: str, prefix: str = "") -> list[T]:
        return [self.decode(row) for row in table.query(partition, prefix, prefix + LAST)]

    def put(self, key: Key, value: T, due: datetime | None = None) -> Put:
        """A write that fails unless the row is still as it was when the value was read."""
        return Put(key, self._encode(value), value.etag, due)

    def overwrite(self, key: Key, value: T, due: datetime | None = None) -> Put:
        return Put(key, self._encode(value), ANY, due)

    def _encode(self, value: T) -> bytes:
        return zlib.compress(self._adapter.dump_json(value, exclude={"etag"}))
