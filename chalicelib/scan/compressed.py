"""Values kept compressed in memory, and made again each time that they are asked for."""

import pickle
import zlib
from collections.abc import Iterator, Mapping
from typing import TypeVar

V = TypeVar("V")


class Compressed(Mapping[str, V]):
    def __init__(self, values: Mapping[str, V]) -> None:
        self._compressed = {
            key: zlib.compress(pickle.dumps(v), level=1) for key, v in values.items()
        }

    def __getitem__(self, key: str) -> V:
        value: V = pickle.loads(zlib.decompress(self._compressed[key]))  # noqa: S301 (our own bytes)
        return value

    def __contains__(self, key: object) -> bool:
        return key in self._compressed

    def __iter__(self) -> Iterator[str]:
        return iter(self._compressed)

    def __len__(self) -> int:
        return len(self._compressed)
