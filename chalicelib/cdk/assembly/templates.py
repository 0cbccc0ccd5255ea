"""Listing the resources of a stack in an assembly, with those of its nested stacks."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ...errors import BadInputError
from ...resources.tree import NESTED_STACK
from .files import Folder, field, read_json


def resources_in(folder: Folder, template: Path) -> Iterator[tuple[str, str]]:
    """Each one's path and type. A nested stack whose template is not here stands alone."""
    waiting, seen = [(template, read_json(template), "")], {template}
    for file, document, prefix in waiting:
        resources = field(file, document, "Resources", dict, {})
        for name in resources:
            resource = field(file, resources, name, dict)
            kind = field(file, resource, "Type", str)
            yield prefix + name, kind
            if kind == NESTED_STACK:
                with suppress(BadInputError):
                    metadata = field(file, resource, "Metadata", dict)
                    nested = folder.locate(field(file, metadata, "aws:asset:path", str))
                    if nested not in seen:
                        seen.add(nested)
                        waiting.append((nested, read_json(nested), f"{prefix}{name}/"))
