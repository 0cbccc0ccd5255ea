"""What the API and its client send each other."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from http import HTTPStatus
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from ..cases.decisions import RefusedError
from ..errors import (
    AwsError,
    BadInputError,
    ConflictError,
    ForbiddenError,
    JanitorError,
    NotFoundError,
)
from ..model.case import Case
from ..model.organization import Gap
from ..model.views import DeploymentView

T = TypeVar("T")

MAX_REQUEST_BYTES = 5_000_000
TOO_LARGE = (
    f"a request holds at most {MAX_REQUEST_BYTES // 10**6} MB: "
    "split the app into deployments, for instance with --stage"
)
# Lambda returns at most 6 MB, and that is measured after the body has been escaped once more.
PAGE_BYTES = 2_000_000

_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)

# Subclasses come before their parents.
_STATUSES: dict[type[JanitorError], HTTPStatus] = {
    NotFoundError: HTTPStatus.NOT_FOUND,
    BadInputError: HTTPStatus.BAD_REQUEST,
    ForbiddenError: HTTPStatus.FORBIDDEN,
    ConflictError: HTTPStatus.CONFLICT,
    RefusedError: HTTPStatus.CONFLICT,
    AwsError: HTTPStatus.BAD_GATEWAY,
    JanitorError: HTTPStatus.INTERNAL_SERVER_ERROR,
}


@dataclass(frozen=True)
class KeepRequest:
    stack: str
    length: timedelta
    reason: str


@dataclass(frozen=True, kw_only=True)
class Page:
    """Part of a list, in no useful order. While there is more, `after` asks for it."""

    cases: tuple[Case, ...] = ()
    gaps: tuple[Gap, ...] = ()
    deployments: tuple[DeploymentView, ...] = ()
    after: str | None = None


def encode(value: object) -> bytes:
    return _adapter(type(value)).dump_json(value)


def encode_request(value: object) -> bytes:
    """Without defaults, so that a hub refuses only a request that uses what it does not know."""
    return _adapter(type(value)).dump_json(value, exclude_defaults=True)


def decode_request(kind: type[T], body: bytes | str) -> T:
    """Strictly: to ignore a misspelt "kind" would make a pending manifest a completed one."""
    if len(body) > MAX_REQUEST_BYTES:
        raise BadInputError(TOO_LARGE)
    try:
        request: T = _adapter(kind).validate_json(body, strict=True, extra="forbid")
    except ValidationError as error:
        raise BadInputError(f"the request is not valid: {_first_problem(error)}") from error
    return request


def decode_reply(kind: type[T], body: bytes) -> T:
    try:
        reply: T = _adapter(kind).validate_json(body)
    except ValidationError as error:
        raise JanitorError(
            f"the hub's reply cannot be read ({_first_problem(error)}): "
            "check CDK_JANITOR_URL, and use the hub's version of cdk-janitor"
        ) from error
    return reply


def page_of(entries: Iterable[Case | Gap | DeploymentView], after: str) -> Page:
    """An entry's position depends on it alone, so a change between pages hides no other entry."""
    positions = {hashlib.sha256(_identity(e).encode()).hexdigest()[:32]: e for e in entries}
    taken: list[Case | Gap | DeploymentView] = []
    size, more = 0, None
    for position in sorted(p for p in positions if p > after):
        size += len(encode(positions[position]))
        if taken and size > PAGE_BYTES:
            more = after
            break
        taken.append(positions[position])
        after = position
    return Page(
        cases=tuple(entry for entry in taken if isinstance(entry, Case)),
        gaps=tuple(entry for entry in taken if isinstance(entry, Gap)),
        deployments=tuple(entry for entry in taken if isinstance(entry, DeploymentView)),
        after=more,
    )


def encode_error(error: JanitorError) -> tuple[HTTPStatus, bytes]:
    kind = next(kind for kind in _STATUSES if isinstance(error, kind))
    body: dict[str, Any] = {"error": kind.__name__, "message": str(error)}
    if isinstance(error, AwsError):
        body["aws"] = {"action": error.action, "code": error.code, "detail": error.detail}
    return _STATUSES[kind], json.dumps(body).encode()


def decode_error(body: dict[str, Any]) -> JanitorError | None:
    """None when the error is not ours, but API Gateway's or a proxy's."""
    kind = next((kind for kind in _STATUSES if kind.__name__ == body.get("error")), None)
    if kind is AwsError:
        return AwsError(**body["aws"])
    return kind(body["message"]) if kind else None


def _identity(entry: Case | Gap | DeploymentView) -> str:
    if isinstance(entry, Case):
        return entry.stack_id
    return repr(entry) if isinstance(entry, Gap) else f"{entry.app_id}#{entry.deployment}"


def _first_problem(error: ValidationError) -> str:
    problem = error.errors(include_url=False, include_input=False)[0]
    return f"{'.'.join(map(str, problem['loc']))[:200] or 'body'}: {problem['msg'][:200]}"
