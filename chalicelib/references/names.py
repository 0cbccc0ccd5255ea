"""Every way in which another stack's template could name a resource that exists."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ..model.forecast import Part
from ..model.thing import Thing
from ..resources import types
from ..resources.arns import parse_arn, thing_named, things_in
from ..resources.templates.parse import mapping
from ..resources.templates.resolve import as_list, known, strings
from .mentions import with_id
from .sdk_calls import sdk_call
from .uses import parameter_in

_WAF_ID = re.compile(r"([\w-]+)\|([0-9a-f-]+)\|(REGIONAL|CLOUDFRONT)")


def things_of(part: Part) -> set[Thing]:
    things = _made_by(part) if types.is_custom(part.type) else _names(part)
    return {thing for thing in things if thing}


def _names(part: Part) -> Iterator[Thing | None]:
    kind, name, stack = part.type, part.physical_id, part.stack
    if kind in types.ATTACHMENTS or kind in types.SETTINGS:
        return
    if kind in types.QUALIFIERS:
        arn = parse_arn(name)
        yield arn.qualified if arn else None
    elif kind in types.WAF_ARN_WORDS and (found := _WAF_ID.fullmatch(name)):
        scope = "regional" if found[3] == "REGIONAL" else "global"
        resource = f"wafv2:{scope}/{types.WAF_ARN_WORDS[kind]}/{found[1]}/{found[2]}"
        yield Thing(stack.account, stack.region, resource)
    elif "|" not in name:  # An id joined with bars, such as a route's, is made of others' ids.
        yield from _names_of_a_whole_resource(part)


def _names_of_a_whole_resource(part: Part) -> Iterator[Thing | None]:
    kind, name, stack = part.type, part.physical_id, part.stack
    # The template's name for it counts too, so that nothing rests on the form of a physical id.
    names = {name, known(part.properties.get(types.OWN_NAME.get(kind, ""))) or name}
    if kind == types.SECRET:
        # Its ARN ends with six random characters, which references by name leave out.
        names.add(re.sub(r"-\w{6}$", "", name))
    replicas = as_list(part.properties.get("Replicas", part.properties.get("ReplicaRegions")))
    for thing in filter(None, (thing_named(kind, each, stack) for each in names)):
        yield thing
        for replica in replicas:
            yield thing._replace(region=known(mapping(replica).get("Region")) or thing.region)
    if kind.startswith(("AWS::EC2::", "AWS::EFS::")):
        yield from things_in(name, stack)
    # An id that the template gives is a common word, or is the id of some other resource.
    if all(text != name for _, text in strings(dict(part.properties))):
        yield with_id(name, stack)


def _made_by(part: Part) -> Iterator[Thing | None]:
    """What a custom resource's handler removes when it is deleted."""
    properties, stack = part.properties, part.stack
    if part.type == types.EXPORT_WRITER:
        writer = mapping(properties.get("WriterProps"))
        for name in mapping(writer.get("exports")):
            yield parameter_in(writer.get("region"), name, stack)
    elif part.type == types.TABLE_REPLICA:
        table, region = known(properties.get("TableName")), known(properties.get("Region"))
        if table and region and not types.keeps_replica(properties):
            yield thing_named(types.TABLE, table, replace(stack, region=region))
    elif deletion := sdk_call(properties, "Delete", stack):
        yield from deletion.targets("delete")
    # A look-up often takes the ARN of what it found as its physical id, and deletes nothing.
    if part.type != types.SDK_CALL or "Delete" in properties:
        yield thing_named(part.type, part.physical_id, stack)
