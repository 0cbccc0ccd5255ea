"""What a resource declares that another stack could declare too."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice, product
from typing import Any, NamedTuple

from ..model.stack import Stack
from ..model.thing import Thing
from ..resources import types
from ..resources.arns import parse_arn, thing_named
from ..resources.templates.parse import mapping
from ..resources.templates.resolve import as_list, known
from .mentions import dns_name

_MAX_TARGETS = 1000
# A queue's URL has had several hosts, and a bus is given by name or by ARN.
_BEFORE_THE_NAME = re.compile(r"^https?://[^/]+/(?=[0-9]{12}/)|^arn:.*:event-bus/")
_POLICY_NAME = re.compile(r'"policyName":\s*"([^"]+)"')


class Holding(NamedTuple):
    noun: str
    # None when the target could not be worked out.
    thing: Thing | None
    within: str = ""


def identifying_properties(kind: str) -> frozenset[str]:
    """The properties that holdings_of reads for a type."""
    names = {name for setting in types.SETTINGS.get(kind, ()) for name in setting.identity}
    names |= {types.OWN_NAME[kind]} if kind in types.OWN_NAME else set()
    return frozenset(names).union(
        {
            types.RECORD: ("Name", "Type", "SetIdentifier", "HostedZoneId"),
            types.RECORD_GROUP: ("RecordSets", "HostedZoneId"),
            types.ZONE_DELEGATION: ("AssumeRoleArn", "DelegatedZoneName", "ParentZoneId"),
            types.LOG_POLICY_HANDLER: ("Delete",),
        }.get(kind, ())
    )


def holdings_of(kind: str, properties: Mapping[str, Any], stack: Stack) -> Iterator[Holding]:
    for setting in types.SETTINGS.get(kind, ()):
        given = {**types.SETTING_DEFAULTS, **properties}
        choices = product(*(as_list(given.get(name)) for name in setting.identity))
        for values in islice(choices, _MAX_TARGETS):
            region = stack.region if setting.regional else ""
            yield _holding(setting.noun, stack.account, region, values)
    if name := known(properties.get(types.OWN_NAME.get(kind, ""))):
        yield from holding_by_name(kind, name, stack)
    if kind == types.ZONE_DELEGATION:
        role = parse_arn(str(properties.get("AssumeRoleArn")))
        (record,) = records_of(kind, properties)
        yield _record(role.account, record) if role else Holding("DNS record", None)
    elif kind == types.LOG_POLICY_HANDLER:
        found = _POLICY_NAME.search(str(properties.get("Delete")))
        yield _holding("log policy", stack.account, stack.region, (found and found[1],))
    else:
        yield from (_record(stack.account, record) for record in records_of(kind, properties))


def records_of(kind: str, properties: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The DNS records that a resource declares, each with a RecordSet's properties."""
    if kind == types.RECORD_GROUP:
        return [{**properties, **mapping(each)} for each in as_list(properties.get("RecordSets"))]
    if kind == types.ZONE_DELEGATION:
        name, zone = properties.get("DelegatedZoneName"), properties.get("ParentZoneId")
        return [{"Name": name, "Type": "NS", "HostedZoneId": zone}]
    return [properties] if kind == types.RECORD else []


def holding_by_name(kind: str, name: str, stack: Stack) -> Iterator[Holding]:
    if kind in types.OWN_NAME and (thing := thing_named(kind, name, stack)):
        yield Holding("resource", Thing(stack.account, thing.region, f"resource {thing.name}"))


def _record(account: str, record: Mapping[str, Any]) -> Holding:
    name = known(record.get("Name"))
    name = name and dns_name(name)
    identity = (name, record.get("Type"), record.get("SetIdentifier", "-"))
    # A zone given by name could be any zone of that name, public or private.
    zone = (known(record.get("HostedZoneId")) or "").rpartition("/")[2]
    return _holding("DNS record", account, "", identity)._replace(within=zone)


def _holding(noun: str, account: str, region: str, identity: tuple[Any, ...]) -> Holding:
    if not all(map(known, identity)):
        return Holding(noun, None)
    words = [_BEFORE_THE_NAME.sub("", value) for value in identity]
    return Holding(noun, Thing(account, region, " ".join([noun, *words]).lower()))
