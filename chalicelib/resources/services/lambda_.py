from collections.abc import Iterator, Sequence

from ...errors import AwsError
from ...model.forecast import Part
from ..arns import parse_arn, qualifier_of
from ..providers import words_in
from ..records import (
    ArnService,
    Calls,
    Metrics,
    Probe,
    ResourceType,
    SwitchKind,
    dimension,
    start_matching,
    stateless,
)
from ..switches import Reading, Switch

_MAPPING_TYPE = "AWS::Lambda::EventSourceMapping"
_NOT_FOUND = ["ResourceNotFoundException"]
_UNRESERVED = "unreserved"
_MAPPING_STATES = {
    "Enabled": "ENABLED",
    "Enabling": "ENABLED",
    "Disabled": "DISABLED",
    "Disabling": "DISABLED",
}


def _exists(call: Calls, text: str) -> bool:
    if arn := parse_arn(text):
        # Unlike GetFunction, this shows neither code nor environment variables.
        call("lambda:GetFunctionConcurrency", FunctionName=arn.thing.name.rpartition(":")[2])
    return True


def _read_mapping(call: Calls, switch: Switch) -> Reading | None:
    action = "lambda:GetEventSourceMapping"
    state = call(action, UUID=switch.name)["State"]
    if state == "Deleting":
        return None
    if state not in _MAPPING_STATES:
        raise AwsError(action, state, "it does not say whether the mapping is enabled")
    return Reading(_MAPPING_STATES[state])


def _write_mapping(call: Calls, switch: Switch, value: str, *_: object) -> None:
    call("lambda:UpdateEventSourceMapping", UUID=switch.name, Enabled=value != _MAPPING.off)


def _read_function(call: Calls, switch: Switch) -> Reading:
    reply = call("lambda:GetFunctionConcurrency", FunctionName=switch.name)
    return Reading(str(reply.get("ReservedConcurrentExecutions", _UNRESERVED)))


def _write_function(call: Calls, switch: Switch, value: str, *_: object) -> None:
    if value == _UNRESERVED:
        call("lambda:DeleteFunctionConcurrency", FunctionName=switch.name)
    else:
        limit = {"ReservedConcurrentExecutions": int(value)}
        call("lambda:PutFunctionConcurrency", FunctionName=switch.name, **limit)


def _mappings_that_feed(function: Part, parts: Sequence[Part]) -> Iterator[Switch]:
    """A mapping that polls for a throttled function uses up its records' retries."""
    for part in (part for part in parts if part.type == _MAPPING_TYPE):
        if function.physical_id in words_in(part.properties.get("FunctionName")):
            yield Switch(_MAPPING.name, part.path, part.physical_id)


_MAPPING = SwitchKind(
    "event source mapping",
    order=30,
    off="DISABLED",
    read=Probe(_read_mapping, ["lambda:GetEventSourceMapping"], _NOT_FOUND),
    write=_write_mapping,
    actions=["lambda:UpdateEventSourceMapping"],
    declared_off=("Enabled", "false"),
    manual=(
        "Event source mapping",
        "Disabled",
        "Records that reach the end of their queue's or stream's retention",
    ),
)
_FUNCTION = SwitchKind(
    "function",
    order=40,
    off="0",
    read=Probe(_read_function, ["lambda:GetFunctionConcurrency"], _NOT_FOUND),
    write=_write_function,
    actions=["lambda:DeleteFunctionConcurrency", "lambda:PutFunctionConcurrency"],
    declared_off=("ReservedConcurrentExecutions", "0"),
    needs=_mappings_that_feed,
    manual=(
        "Lambda function",
        "Reserved concurrency 0",
        "Asynchronous events, unless it has a dead-letter queue or failure destination",
    ),
)


TYPES = [
    ResourceType("AWS::Lambda::LayerVersion", stateless=True, is_passive=True),
    ResourceType("AWS::Lambda::Alias", stateless=True, things=qualifier_of),
    ResourceType("AWS::Lambda::EventInvokeConfig", stateless=True, is_attachment=True),
    ResourceType(_MAPPING_TYPE, stateless=True, relays="EventSourceArn", switch=_MAPPING),
    ResourceType(
        "AWS::Lambda::Function",
        stateless=True,
        own_log_group="/aws/lambda/",
        metrics=[
            Metrics(
                "Lambda function",
                "AWS/Lambda",
                {"Invocations": "invocation", "Throttles": "refused invocation"},
                dimension("FunctionName"),
            )
        ],
        named_by=["function"],
        can_provide=True,
        switch=_FUNCTION,
        retried_after="Errors",
    ),
    ResourceType("AWS::Lambda::Url", stateless=True, generated_host=".on.aws", is_attachment=True),
    ResourceType("AWS::Lambda::Version", stateless=True, things=qualifier_of, is_passive=True),
    *stateless("Lambda", "CodeSigningConfig LayerVersionPermission Permission"),
]
ARNS = [
    ArnService(
        "lambda",
        start_matching(r"function:[^:/]+|layer:[^:]+:[0-9]+"),
        qualified=r"function:[^:/]+:[\w-]+",
        exists=Probe(_exists, ["lambda:GetFunctionConcurrency"], _NOT_FOUND),
    )
]
