"""Reading every page of a listing, with the tokens that botocore's models name for it."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import jmespath
from botocore.exceptions import DataNotFoundError
from botocore.loaders import Loader

from ..errors import AwsError
from .gateway import Caller, Reply, api_name

_TOKEN = re.compile(
    r"(?:next)?((?:page|pagination|continuation)?token|marker|position)", re.IGNORECASE
)


class _Paging(NamedTuple):
    # Each token's parameter, and the path to its next value in a reply.
    tokens: Mapping[str, str]
    # The path to the flag that says whether there is more.
    more: str | None = None


def paged(call: Caller, action: str, key: str, /, **params: Any) -> Iterator[Any]:
    """Every item at the path `key`, on every page. A page may be empty and have a next one."""
    for reply, _ in pages(call, action, **params):
        yield from jmespath.search(key, reply) or ()


def pages(call: Caller, action: str, /, **params: Any) -> Iterator[tuple[Reply, bool]]:
    """Each reply, and whether another follows. A page is asked for only when it is wanted."""
    paging = _paging_of(action)
    while True:
        reply = call(action, **params)
        more = jmespath.search(paging.more, reply) if paging.more else None
        found = {name: jmespath.search(path, reply) for name, path in paging.tokens.items()}
        tokens = {} if more is False else {name: value for name, value in found.items() if value}
        following = {n: value for n, value in params.items() if n not in paging.tokens} | tokens
        if (more and not tokens) or (tokens and following == params):
            raise AwsError(action, "Incomplete", "the reply has more pages, and no way to the next")
        yield reply, bool(tokens)
        if not tokens:
            return
        params = following


@cache
def _paging_of(action: str) -> _Paging:
    service, operation = api_name(action)
    if model := _model(service, "paginators-1").get("pagination", {}).get(operation):
        sent, received = model["input_token"], model["output_token"]
        pairs = zip(sent, received, strict=True) if isinstance(sent, list) else [(sent, received)]
        return _Paging(dict(pairs), model.get("more_results"))
    # Many listings have no paginator, though their request and reply have a token.
    sent, received = (_tokens_in(service, operation, side) for side in ("input", "output"))
    if tokens := {sent[word]: received[word] for word in sent.keys() & received.keys()}:
        return _Paging(tokens)
    raise AwsError(action, "Unpageable", "botocore's models do not say how it is paged")


def _tokens_in(service: str, operation: str, side: str) -> dict[str, str]:
    model = _model(service, "service-2")
    shape = model.get("operations", {}).get(operation, {}).get(side)
    # A reply may echo Marker beside NextMarker, and the longer name is the one to follow.
    names = sorted(model["shapes"][shape["shape"]]["members"], key=len) if shape else []
    return {found[1].lower(): name for name in names if (found := _TOKEN.fullmatch(name))}


def _model(service: str, name: str) -> Mapping[str, Any]:
    """Not with load_service_model, which first lists the folders of every service."""
    loader = Loader()
    try:
        version = loader.determine_latest_version(service, "service-2")
        model: Mapping[str, Any] = loader.load_data(f"{service}/{version}/{name}")
    except DataNotFoundError:
        return {}
    return model
