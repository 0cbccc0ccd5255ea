"""cdk.json, where an app keeps its id."""

import json
import os
import re
import secrets
from pathlib import Path

from ..errors import BadInputError
from ..model.manifest import check_label
from ..model.stack import APP_ID_TAG
from .assembly.files import Json

PROJECT_FILE = "cdk.json"
_SPACE = re.compile(r"\s*")
_BETWEEN = re.compile(r"[\s,:]*")


def read_settings(file: Path) -> Json:
    """The settings in a cdk.json, or none if there is no such file."""
    try:
        settings = json.loads(file.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise BadInputError(
            f"cannot read {str(file)!r} ({error}): CDK needs it to be plain JSON in UTF-8"
        ) from None
    if not isinstance(settings, dict) or not isinstance(settings.get("context", {}), dict):
        raise BadInputError(f'{str(file)!r} and its "context" must be JSON objects: correct it')
    return settings


def cdk_settings(folder: Path) -> Json:
    """What CDK reads when it is run there: cdk.json over ~/.cdk.json."""
    # Unlike pathlib, os.path does not fail for a container's user with no home, or a closed one.
    home = os.path.expanduser(f"~/.{PROJECT_FILE}")  # noqa: PTH111
    personal = read_settings(Path(home)) if os.path.exists(home) else {}  # noqa: PTH110
    return personal | read_settings(folder / PROJECT_FILE)


def stored_app_id(folder: Path) -> str | None:
    file = folder / PROJECT_FILE
    app_id = read_settings(file).get("context", {}).get(APP_ID_TAG)
    if app_id is not None and not isinstance(app_id, str):
        raise BadInputError(f'"{APP_ID_TAG}" in {str(file)!r} must be text: put it in quotes')
    return None if app_id is None else check_label("app id", app_id)


def new_app_id(folder: Path) -> str:
    """Readable, and unique even among a hundred projects whose folder is called "infra"."""
    words = re.findall(r"[a-z0-9]+", folder.resolve().name.lower())
    return f"{'-'.join(words)[:40] or 'app'}-{secrets.token_hex(4)}"


def store_app_id(folder: Path, app_id: str) -> None:
    """Insert the id into the text of cdk.json, so that every byte already there stays."""
    file = folder / PROJECT_FILE
    entry = f'"{APP_ID_TAG}": {json.dumps(check_label("app id", app_id))}'
    try:
        file.write_bytes(_with_context_entry(file.read_bytes().decode(), entry).encode())
    except OSError as error:
        raise BadInputError(f"cannot change {str(file)!r}: {error.strerror}") from None


def _with_context_entry(text: str, entry: str) -> str:
    top = text.index("{") + 1
    line = _space_at(text, top)  # how the file starts a line at its first level
    deeper = line + line.lstrip("\r\n") if line.strip(" \t") else line
    values, end = _members(text, top)
    if "context" not in values:
        comma = "," if values else ""
        return f'{text[:end]}{comma}{line}"context": {{{deeper}{entry}{line}}}{text[end:]}'
    start = values["context"] + 1
    space = _space_at(text, start)
    if text[start + len(space)] == "}":
        return f"{text[:start]}{deeper}{entry}{'' if space else line}{text[start:]}"
    return f"{text[:start]}{space}{entry},{text[start:]}"


def _members(text: str, position: int) -> tuple[dict[str, int], int]:
    """Where each value of an object starts, and where the last one ends."""
    decode = json.JSONDecoder().raw_decode
    starts = {}
    while text[ahead := position + len(_space_at(text, position, _BETWEEN))] != "}":
        key, position = decode(text, ahead)
        starts[key] = position + len(_space_at(text, position, _BETWEEN))
        _, position = decode(text, starts[key])
    return starts, position


def _space_at(text: str, position: int, pattern: re.Pattern[str] = _SPACE) -> str:
    found = pattern.match(text, position)
    return found[0] if found else ""
