"""The file that a report or an export goes to. It is replaced whole, or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..errors import BadInputError, JanitorError


def check_output(path: Path, formats: Sequence[str]) -> str:
    """The file's format, by its ending. Refuses a file that could not be written."""
    ending = path.suffix.lower()
    try:
        if path.is_dir():
            example = path / f"janitor{formats[0]}"
            raise BadInputError(f"{path} is a folder: name a file, such as {example}")
        if ending not in formats:
            raise BadInputError(
                f"cannot tell the format of {path}: end it in {' or '.join(formats)}"
            )
        folder = path.resolve().parent
        if not folder.is_dir():
            raise BadInputError(f"there is no folder {folder}: create it, or choose another")
        if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise BadInputError(f"you may not write {path}: choose another file")
    except OSError as error:
        raise BadInputError(f"cannot write {path}: {error.strerror}") from error
    return ending


def write_whole(path: Path, pieces: Iterable[str]) -> None:
    target = path.resolve()
    draft = target.with_name(f".cdk-janitor-{uuid.uuid4().hex}")
    # Without a byte order mark, Excel reads CSV in a legacy encoding.
    encoding = "utf-8-sig" if path.suffix.lower() == ".csv" else "utf-8"
    try:
        with draft.open("x", encoding=encoding, errors="replace", newline="") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.writelines(pieces)
        draft.replace(target)
    except OSError as error:
        raise JanitorError(f"cannot write {path}: {error.strerror}") from error
    finally:
        draft.unlink(missing_ok=True)
