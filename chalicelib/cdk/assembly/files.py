"""The files of a cloud assembly: found only by what its manifests name, and never outside it."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ...errors import BadInputError

MANIFEST = "manifest.json"
STACK = "aws:cloudformation:stack"
STAGE = "cdk:cloud-assembly"
TREE = "cdk:tree"
_ARTIFACT_TYPES = (STACK, STAGE, TREE, "none", "cdk:asset-manifest", "cdk:feature-flag-report")

MAX_FILE_BYTES = 256 * 2**20
SYNTHESIZE_AGAIN = "run `cdk synth` again"

Json = dict[str, Any]
_T = TypeVar("_T")


@dataclass(frozen=True)
class Artifact:
    id: str
    type: str
    entry: Json
    properties: Json


@dataclass(frozen=True)
class Folder:
    """The root of an assembly or one Stage in it, with its manifest."""

    root: Path
    path: Path
    stage: str  # its construct path, and "" for the root
    manifest: Json
    artifacts: tuple[Artifact, ...]

    def of_type(self, artifact_type: str) -> list[Artifact]:
        return [artifact for artifact in self.artifacts if artifact.type == artifact_type]

    def field(self, holder: Json, key: str, kind: type[_T], default: _T | None = None) -> _T:
        return field(self.path / MANIFEST, holder, key, kind, default)

    def locate(self, name: str) -> Path:
        try:
            path = Path(os.path.realpath(self.path / name))
        except ValueError:
            raise damaged(self.path / MANIFEST, f"{name[:200]!r} is not a file name") from None
        if not path.is_relative_to(self.root):
            raise damaged(self.path / MANIFEST, f"{name[:200]!r} lies outside the assembly")
        return path


def folders(location: Path) -> Iterator[Folder]:
    """The root, then every Stage to any depth. Old folders that nothing names are not read."""
    root = Path(os.path.realpath(location))
    if not exists(root / MANIFEST):
        raise BadInputError(
            f"{str(location)!r} is not a folder with a {MANIFEST}: "
            "run `cdk synth`, then name its output folder, usually cdk.out"
        )
    waiting, seen = [(root, "")], {root}
    while waiting:
        folder = _open(root, *waiting.pop())
        yield folder
        for stage in folder.of_type(STAGE):
            path = folder.locate(folder.field(stage.properties, "directoryName", str))
            if path in seen:
                raise damaged(folder.path / MANIFEST, f"it leads back to {path.name!r}")
            seen.add(path)
            name = folder.field(stage.properties, "displayName", str, "")
            waiting.append((path, name or stage.id.removeprefix("assembly-")))


def _open(root: Path, path: Path, stage: str) -> Folder:
    file = Folder(root, path, stage, {}, ()).locate(MANIFEST)
    manifest = read_json(file)
    field(file, manifest, "version", str)
    entries = field(file, manifest, "artifacts", dict, {})
    artifacts = []
    for artifact_id in entries:
        entry = field(file, entries, artifact_id, dict)
        artifact_type = field(file, entry, "type", str)
        if artifact_type not in _ARTIFACT_TYPES:
            raise BadInputError(
                f"{str(file)!r} has an artifact of the unknown type {artifact_type[:100]!r}, "
                "which might hold stacks: upgrade cdk-janitor"
            )
        properties = field(file, entry, "properties", dict, {})
        artifacts.append(Artifact(artifact_id, artifact_type, entry, properties))
    return Folder(root, path, stage, manifest, tuple(artifacts))


def read_locks(location: Path) -> set[Path]:
    """CDK holds one while it deploys, and takes it away as it ends, in success or failure."""
    return set(location.glob("read.*.lock"))


def exists(file: Path) -> bool:
    try:
        file.stat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError as error:
        raise damaged(file, error.strerror or "it cannot be read") from None
    return True


def read_json(file: Path) -> Json:
    try:
        if not file.is_file():
            raise damaged(file, "the file is missing, so the assembly is incomplete")
        if file.stat().st_size > MAX_FILE_BYTES:
            raise BadInputError(
                f"{str(file)!r} is larger than {MAX_FILE_BYTES >> 20} MiB, "
                "the most that is read: split the app"
            )
        document = json.loads(file.read_bytes())
    except OSError as error:
        raise damaged(file, error.strerror or "it cannot be read") from None
    except ValueError as error:
        raise damaged(file, f"it is half-written or not valid JSON ({error})") from None
    except RecursionError:
        raise damaged(file, "it is nested too deeply") from None
    if not isinstance(document, dict):
        raise damaged(file, "it is not a JSON object")
    return document


def field(file: Path, holder: Json, key: str, kind: type[_T], default: _T | None = None) -> _T:
    """A value of the expected type. Without a default it is required."""
    value = holder.get(key, default)
    if not isinstance(value, kind):
        raise damaged(file, f"{key[:200]!r} is missing or is not what CDK writes")
    return value


def damaged(file: Path, cause: str) -> BadInputError:
    return BadInputError(f"cannot use {str(file)!r}: {cause}; {SYNTHESIZE_AGAIN}")
