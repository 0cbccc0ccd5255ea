"""Adding stack tags to a synthesized assembly, where `cdk deploy` will find them."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from ...errors import BadInputError, JanitorError
from ...model.stack import APP_ID_TAG
from .files import MANIFEST, STACK, folders
from .reader import stack_tags


def tag_stacks(path: Path, app_id: str, extra: Mapping[str, str]) -> None:
    """Tag every stack, in every Stage. One that the app gives to another app id keeps that id."""
    for folder in list(folders(path)):
        for artifact in folder.of_type(STACK):
            tags = stack_tags(folder, artifact) | dict(extra)
            tags[APP_ID_TAG] = tags.get(APP_ID_TAG) or app_id
            artifact.entry["properties"] = artifact.properties | {"tags": tags}
        # Several Stages may be deployed from one assembly at the same time.
        file, draft = folder.path / MANIFEST, folder.path / f"{MANIFEST}.{os.getpid()}"
        try:
            draft.write_text(json.dumps(folder.manifest, indent=2), encoding="utf-8")
            draft.replace(file)
        except OSError as error:
            raise JanitorError(
                f"cannot add tags to {str(file)!r} ({error.strerror}): make its folder writable"
            ) from None


def all_app_ids(path: Path) -> set[str]:
    """The ids in the tags, even of an assembly that is not fit to be published."""
    tags = (stack_tags(f, artifact) for f in folders(path) for artifact in f.of_type(STACK))
    return {each[APP_ID_TAG] for each in tags if each.get(APP_ID_TAG)}


def is_empty(path: Path) -> bool:
    """Whether an assembly is there, with no stack to tag."""
    try:
        return not any(folder.of_type(STACK) for folder in folders(path))
    except BadInputError:
        return False
