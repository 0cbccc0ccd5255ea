"""Which resources of one tree refer to which."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from ..model.forecast import Part
from .templates.resolve import strings


class TreeLinks:
    """By physical id, and by Ref or GetAtt, as most attributes cannot be worked out."""

    def __init__(self, parts: Sequence[Part], written: Mapping[str, Any]) -> None:
        """`written` has each part's properties as its template gives them, by path."""
        by_path = {part.path: part for part in parts}
        by_id = defaultdict(list)
        for part in parts:
            if part.physical_id:
                by_id[part.physical_id].append(part.path)
        self._targets: dict[str, list[Part]] = defaultdict(list)
        self._sources: dict[str, list[Part]] = defaultdict(list)
        for part in parts:
            folder, slash, _ = part.path.rpartition("/")
            paths = {path for _, text in strings(part.properties) for path in by_id.get(text, ())}
            paths.update(
                f"{folder}{slash}{text.partition('.')[0]}"
                for key, text in strings(written.get(part.path))
                if key in ("Ref", "Fn::GetAtt")
            )
            for path in sorted(paths):
                if path in by_path and path != part.path:
                    self._targets[part.path].append(by_path[path])
                    self._sources[path].append(part)

    def targets(self, part: Part, *kinds: str) -> list[Part]:
        return _of(kinds, self._targets.get(part.path, []))

    def sources(self, part: Part, *kinds: str) -> list[Part]:
        return _of(kinds, self._sources.get(part.path, []))


def _of(kinds: Sequence[str], parts: list[Part]) -> list[Part]:
    return [part for part in parts if not kinds or part.type in kinds]
