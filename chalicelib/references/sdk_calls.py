"""The calls of CDK's AwsCustomResource, which a template holds as JSON text."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ..model.stack import Stack
from ..model.thing import Thing
from ..resources.arns import parse_arn, thing_named
from ..resources.templates.parse import mapping
from ..resources.templates.resolve import known, strings
from ..resources.types import catalog


class SdkCall(NamedTuple):
    # In lower case, such as "getparameter".
    action: str
    parameters: dict[str, Any]
    # The stack, as if it were in the account and region where the call is made.
    at: Stack

    def targets(self, *verbs: str) -> Iterator[Thing]:
        """What the call is about, if its action is a verb and a type, as in deleteParameter."""
        found = re.fullmatch(rf"(?:{'|'.join(verbs)})(\w+?)s?", self.action)
        if found and (noun := found[1]) in catalog().named_by:
            keys = {"name", "names", noun, f"{noun}name", f"{noun}id"}
            for key, text in strings(self.parameters):
                thing = thing_named(catalog().named_by[noun], text, self.at)
                if thing and known(text) and key.lower() in keys:
                    yield thing


def sdk_call(properties: Mapping[str, Any], event: str, stack: Stack) -> SdkCall | None:
    """The call for Create, Update or Delete. Any custom resource type can be one of these."""
    call = properties.get(event)
    if isinstance(call, str):
        try:
            call = json.loads(call, strict=False)  # it may hold UNKNOWN
        except (ValueError, RecursionError):
            return None
    if not isinstance(call, dict) or not isinstance(call.get("action"), str):
        return None
    role = parse_arn(str(call.get("assumedRoleArn")))
    at = replace(
        stack,
        account=role.account if role else stack.account,
        region=known(call.get("region")) or stack.region,
    )
    action = call["action"].lower().removesuffix("command")
    return SdkCall(action, mapping(call.get("parameters")), at)
