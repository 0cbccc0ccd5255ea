"""A manifest: the stacks that one synthesis of an app declares."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property

from ..errors import BadInputError
from .stack import ACCOUNT_PATTERN, REGION_PATTERN, STACK_NAME_PATTERN, StackKey, Target
from .stored import Stored

DEFAULT_DEPLOYMENT = "default"
MAX_STACKS = 5000

# The characters that AWS allows in a tag value. "#" is not one, so table keys can join with it.
_LABEL = re.compile(r"(?! )[\w .:/=+@-]{1,256}(?<! )")
_KEY_PARTS = {
    "account": re.compile(ACCOUNT_PATTERN),
    "region": re.compile(REGION_PATTERN),
    "stack name": re.compile(STACK_NAME_PATTERN),
}
_EXAMPLES = {"account": "111111111111", "region": "eu-west-1", "stack name": "Prod-Api"}


@dataclass(frozen=True, slots=True)
class DeclaredStack:
    key: StackKey
    depends_on: tuple[StackKey, ...] = ()
    termination_protection: bool = False
    # Its template has no resources, so CDK does not create it.
    empty: bool = False


class Kind(StrEnum):
    PENDING = "pending"
    COMPLETED = "completed"
    DELETE_FIRST = "delete-first"
    RETIREMENT = "retirement"
    EXPIRY = "expiry"  # the retirement that a ttl causes

    @property
    def retires(self) -> bool:
        return self in (Kind.RETIREMENT, Kind.EXPIRY)


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """What a publisher asks us to record. It cannot be built from bad values."""

    app_id: str
    deployment: str = DEFAULT_DEPLOYMENT
    stacks: tuple[DeclaredStack, ...]
    kind: Kind = Kind.COMPLETED
    ttl: timedelta | None = None
    commit: str | None = None
    # The working tree differed from the commit, which then says nothing about this list.
    uncommitted: bool = False
    ci_url: str | None = None
    # It takes the place of every copy that its publisher has under this deployment name.
    replace: bool = False
    # For a retirement: the one copy to end.
    copy: int | None = None
    # With --stage, the rest of the app. A stack that moved there is not dropped here.
    in_other_stages: tuple[Target, ...] = ()

    def __post_init__(self) -> None:
        check_label("app id", self.app_id)
        check_label("deployment name", self.deployment)
        _check_stacks(self.stacks, self.kind)
        if len(self.in_other_stages) > MAX_STACKS:
            raise BadInputError(f"the other Stages may hold at most {MAX_STACKS:,} stacks")
        if self.replace and self.kind not in (Kind.COMPLETED, Kind.DELETE_FIRST):
            raise BadInputError(f"a {self.kind} manifest replaces nothing: leave out `replace`")
        if self.copy is not None and not self.kind.retires:
            raise BadInputError("only a retirement names a copy: the hub tells which one goes on")
        if self.ttl is not None and not timedelta(0) < self.ttl <= timedelta(days=3650):
            raise BadInputError("a ttl must be more than zero and at most ten years")
        if len(self.commit or "") > 100 or len(self.ci_url or "") > 1000:
            raise BadInputError("a commit is at most 100 characters, and a CI link at most 1,000")

    @cached_property
    def keys(self) -> frozenset[StackKey]:
        return frozenset(stack.key for stack in self.stacks)

    @cached_property
    def deployed_keys(self) -> frozenset[StackKey]:
        """Those that a deploy creates."""
        return frozenset(stack.key for stack in self.stacks if not stack.empty)

    @property
    def exact_commit(self) -> str | None:
        """The commit, if the list was made from it and from nothing else."""
        return None if self.uncommitted else self.commit

    @cached_property
    def digest(self) -> str:
        """Equal for manifests with the same content, which pairs a publish with its --pending."""
        content = sorted(
            (tuple(s.key), sorted(map(tuple, s.depends_on)), s.termination_protection)
            for s in self.stacks
        )
        return hashlib.sha256(repr(content).encode()).hexdigest()[:16]


@dataclass(frozen=True, kw_only=True)
class Publication:
    """One line of a deployment's history."""

    id: str
    kind: Kind
    digest: str
    stack_count: int
    publisher: str
    began_at: datetime
    published_at: datetime
    commit: str | None = None
    uncommitted: bool = False
    ci_url: str | None = None
    # The copy that it went to. None for a retirement of them all, and in format 1.
    copy: int | None = None


@dataclass(frozen=True, kw_only=True)
class PublishedManifest(Stored):
    publication: Publication
    stacks: tuple[DeclaredStack, ...]


def check_label(what: str, value: str) -> str:
    # Two labels share one table key, which holds 1,024 bytes.
    if not _LABEL.fullmatch(value) or len(value.encode()) > 500:
        raise BadInputError(
            f"{value[:300]!r} is not a usable {what}: "
            "use 1 to 256 letters, digits, inner spaces or _ . : / = + - @"
        )
    return value


def check_key_part(what: str, value: str) -> str:
    """Refuse a malformed "account", "region" or "stack name": it would match no live stack."""
    if not _KEY_PARTS[what].fullmatch(value):
        raise BadInputError(f"{value[:200]!r} is not a valid {what}, such as {_EXAMPLES[what]}")
    return value


def _check_stacks(stacks: tuple[DeclaredStack, ...], kind: Kind) -> None:
    if len(stacks) > MAX_STACKS:
        raise BadInputError(
            f"a manifest holds at most {MAX_STACKS:,} stacks and this has {len(stacks):,}: "
            "split the app into deployments, for instance with --stage"
        )
    if kind.retires and stacks:
        raise BadInputError("a retirement names no stacks")
    if not kind.retires and not stacks:
        raise BadInputError("the manifest has no stacks: to end a deployment, use `retire`")
    _check_keys({key for stack in stacks for key in (stack.key, *stack.depends_on)})


def _check_keys(keys: Iterable[StackKey]) -> None:
    for key in keys:
        for what, value in zip(_KEY_PARTS, key, strict=True):
            check_key_part(what, value)
