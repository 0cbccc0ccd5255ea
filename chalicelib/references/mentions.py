"""What one piece of text in a template names, judged by the text and by the key above it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..model.stack import Stack
from ..model.thing import Thing
from ..resources import types
from ..resources.arns import thing_named, things_in
from ..resources.templates.resolve import known
from ..resources.types import catalog

_BARE_NAME = re.compile(r"[\w./+=@#-]{1,512}")
_ID_KEY = re.compile(r".(?:Id|_ID|_id|Identifier)[sS]?$")
# A UUID, or a name that CloudFormation made up: stack, logical id, and random characters.
_GENERATED = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[\w-]+-\w+-[A-Za-z0-9]{12,13}"
)
_SHORTEST_ID = 6
_HOST = r"([a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){1,9})"
_URL = re.compile(rf"://{_HOST}")
_HOST_ALONE = re.compile(rf"^{_HOST}(?:\.|:[0-9]+)?$")
_HOST_KEY = re.compile(r"(?:aliases|dnsname|domain|domainname|endpoint|host|hostname|records)$")
# These say who may call, and need nothing of the caller.
_CALLER_KEY = re.compile(r"callback|cors|logout|origins?$|redirect")
_PROSE = frozenset({"Description", "AlarmDescription", "Comment"})


def mentioned(key: str, text: str, stack: Stack) -> Iterator[Thing | None]:
    if key in _PROSE:
        return
    yield from things_in(text, stack)
    if not _BARE_NAME.fullmatch(text):
        return
    if text.startswith("alias/"):
        yield thing_named(types.KEY_ALIAS, text, stack)
    elif key == "HostedZoneName":
        yield zone_named(text, stack)
    elif hint := catalog().key_pattern.search(_plain(key)):
        yield thing_named(catalog().named_by[hint[1]], text, stack)
    if _GENERATED.fullmatch(text) or (_ID_KEY.search(key) and len(text) >= _SHORTEST_ID):
        yield with_id(text, stack)


def hosts_in(key: str, text: str, stack: Stack) -> Iterator[Thing]:
    lists_callers = _CALLER_KEY.search(_plain(key)) or "Access-Control-Allow-Origin" in text
    if "." in text and key not in _PROSE and not lists_callers:
        text = text.lower()
        alone = _HOST_ALONE.findall(text) if _HOST_KEY.search(_plain(key)) else []
        for name in (*_URL.findall(text), *alone):
            if not name.endswith(".amazonaws.com"):  # things_in knows these
                yield host_named(name, stack)


def with_id(physical_id: str, stack: Stack) -> Thing:
    return Thing(stack.account, stack.region, f"id {physical_id}")


# Private zones of one name are common in separate accounts, so these two stay within one.
def host_named(name: str, stack: Stack) -> Thing:
    return Thing(stack.account, "", f"host {dns_name(name)}")


def zone_named(name: str, stack: Stack) -> Thing:
    return Thing(stack.account, "", f"zone {dns_name(name)}")


def delegation_of(name: str) -> Thing:
    """The NS record, in any account, through which a public zone is found."""
    return Thing("", "", f"delegation {dns_name(name)}")


def public_zone(kind: str, properties: Mapping[str, Any]) -> str | None:
    return (
        known(properties.get("Name")) if kind == types.ZONE and "VPCs" not in properties else None
    )


def dns_name(name: str) -> str:
    return name.rstrip(".").replace("\\052", "*").lower()


def _plain(key: str) -> str:
    return key[-40:].lower().replace("_", "")
