"""What other stacks could lose if a tree were deleted."""

from collections.abc import Iterator
from typing import NamedTuple

from ..model.forecast import Part
from ..model.thing import Thing
from ..resources import types
from ..resources.forecast import Forecast
from ..resources.templates.resolve import UNKNOWN, known
from ..resources.types import type_of
from .holdings import holding_by_name, holdings_of, records_of
from .index import Reference, refer
from .keys import doomed_keys
from .mentions import delegation_of, host_named, hosts_in, public_zone, zone_named
from .names import things_of
from .pipelines import ways_to_deploy
from .uses import outputs_of

_ADDRESS_RECORDS = ("A", "AAAA", "CNAME")


class Risk(NamedTuple):
    # Its source is a path in the tree.
    reference: Reference
    # Completes "Another stack ...".
    how: str
    shares: bool = False
    # Whether a stack that is leaving too must go first.
    orders: bool = True


def risks_of(forecast: Forecast) -> Iterator[Risk]:
    yield from _outputs(forecast)
    for target, does in ways_to_deploy(forecast.tree.root):
        yield Risk(refer(target, "its deployment"), f"has a pipeline that {does}")
    # Keys come with their aliases, as one that is retained is of no use without its key.
    for name, part in doomed_keys(forecast).items():
        yield Risk(refer(name, part.path), f"uses {part}")
    # An app's stacks often name each other's hosts, which would look like a cycle.
    for name, part in _dns_names(forecast):
        yield Risk(refer(name, part.path), f"relies on the DNS name of {part}", orders=False)
    for part in forecast.parts:
        if part.goes or part.path in forecast.emptied:
            yield from (Risk(refer(t, part.path), f"uses {part}") for t in things_of(part))
        if part.goes:
            holdings = [*holdings_of(part.type, part.properties, part.stack)]
            holdings += holding_by_name(part.type, part.physical_id, part.stack)
            for noun, thing, within in holdings:
                if thing:
                    how = f"declares the same {noun} as {part}"
                    yield Risk(refer(thing, part.path, within), how, shares=True)


def _outputs(forecast: Forecast) -> Iterator[Risk]:
    for member in forecast.going_members:
        whose = f"nested stack {member.path}" if member.path else "this stack"
        how = f"an output of {whose} with Fn::GetStackOutput"
        for key in member.stack.keys:
            for verb, read in (("reads", key), ("may read", key._replace(account=UNKNOWN))):
                yield Risk(refer(outputs_of(read), member.path_of("Outputs")), f"{verb} {how}")


def _dns_names(forecast: Forecast) -> Iterator[tuple[Thing, Part]]:
    # Each copy of an app may have a private zone of its own, with the same names in it.
    private = [
        p.physical_id for p in forecast.parts if p.type == types.ZONE and "VPCs" in p.properties
    ]
    for part in forecast.going:
        if zone := public_zone(part.type, part.properties):
            yield zone_named(zone, part.stack), part
        for record in records_of(part.type, part.properties):
            name = known(record.get("Name"))
            # One of a weighted or failover set can go, and the name still answers.
            if not name or record.get("HostedZoneId") in private or "SetIdentifier" in record:
                continue
            if record.get("Type") == "NS":
                yield delegation_of(name), part
            elif record.get("Type") in _ADDRESS_RECORDS:
                yield host_named(name, part.stack), part
        if ending := type_of(part.type).generated_host:
            for output in part.stack.outputs.values():
                hosts = hosts_in("Host", output, part.stack)
                yield from ((host, part) for host in hosts if host.name.endswith(ending))
