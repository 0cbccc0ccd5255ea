"""The one resolver: what a template's expressions came to when its stack was deployed."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from typing import Any

from ...model.stack import STACK_ID, LiveResource, Stack, StackKey, key_of
from ..arns import arn_of, parse_arn, partition_of
from ..schemas import schema_of
from .parse import MAX_CHARACTERS, Template, TemplateError, mapping

# Stands for whatever cannot be worked out, alone or inside a string whose other parts can.
UNKNOWN = "\0"

_MASKED = "****"  # how CloudFormation describes a NoEcho parameter
# YAML 1.1's spellings. Whether CloudFormation saw a boolean or a word depends on lost quotes.
_BOOLEANS = ({"true", "yes", "on"}, {"false", "no", "off"})
_VARIABLE = re.compile(r"\$\{([^${}]*)\}")
# Attributes that give the physical id, though the schema has another name for that.
_OTHER_IDS = {("SecurityGroup", "GroupId")}
_MAX_DEPTH = 150
_MAX_WORK = 4 * MAX_CHARACTERS


def known(value: Any) -> str | None:
    """The value, if it is text with nothing left to look up."""
    plain = isinstance(value, str) and UNKNOWN not in value and "{{resolve:" not in value
    return value if plain and value else None


def is_true(value: Any) -> bool:
    return isinstance(value, str) and value.lower() == "true"


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def strings(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Every string in a resolved value, with the nearest key above it."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from strings(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from strings(item, key)


class Neighbours:
    """The other stacks whose outputs and exports a template may read."""

    def __init__(self, stacks: Iterable[Stack] = ()) -> None:
        self.by_id = {stack.id: stack for stack in stacks}
        stacks = self.by_id.values()
        # CloudFormation takes a name as a stack's own first, and only then as an alias.
        self.by_key = {key: stack for stack in stacks for key in stack.keys[1:]}
        self.by_key |= {stack.key: stack for stack in stacks}
        self.exports = {(s.place, name): v for s in stacks for name, v in s.exports.items()}

    def including(self, newer: Iterable[Stack]) -> "Neighbours":
        """With newer descriptions of some stacks, for looking up nested stacks by id."""
        both = copy(self)
        both.by_id = self.by_id | {stack.id: stack for stack in newer}
        return both


class Resolver:
    """Scalars resolve to strings, AWS::NoValue to None, and anything unknowable to UNKNOWN."""

    def __init__(
        self,
        template: Template,
        stack: Stack,
        resources: Iterable[LiveResource] = (),
        neighbours: Neighbours | None = None,
    ) -> None:
        self.template = template
        self.stack = stack
        self._ids = {r.logical_id: r.physical_id for r in resources if r.physical_id}
        self._neighbours = neighbours or Neighbours()
        self._conditions: dict[str, bool | None] = {}
        self._depth = 0
        self._work = 0
        # What resolving came across, for callers to read and clear. The stacks whose outputs
        # were read (None if unknown), the values that may or may not have been used, and
        # whether a physical id would have helped.
        self.producers: list[StackKey | None] = []
        self.possible: list[Any] = []
        self.lacked_ids = False

    def resolve(self, value: Any) -> Any:
        self._depth += 1
        try:
            if self._depth > _MAX_DEPTH:
                raise TemplateError("the template's conditions are nested too deeply")
            return self._resolve(value)
        finally:
            self._depth -= 1

    def properties(self, logical_id: str) -> dict[str, Any]:
        return mapping(self.resolve(self.template.resources.get(logical_id, {}).get("Properties")))

    def exists(self, definition: Any) -> bool | None:
        """Whether a resource's or an output's condition holds. None if that is unknown."""
        condition = mapping(definition).get("Condition")
        return True if condition is None else self._condition(condition)

    def _resolve(self, value: Any) -> Any:
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, list):
            return [item for item in map(self.resolve, value) if item is not None]
        if not isinstance(value, dict):
            return value
        if len(value) == 1:
            ((name, argument),) = value.items()
            if name == "Ref" or name.startswith("Fn::"):
                result = self._call(name, argument)
                self._spend(sum(len(text) + 1 for _, text in strings(result)))
                return result
        resolved = zip(value, map(self.resolve, value.values()), strict=True)
        return {key: item for key, item in resolved if item is not None}

    def _call(self, function: str, argument: Any) -> Any:
        if function == "Fn::If" and isinstance(argument, list) and len(argument) == 3:
            holds = self._condition(argument[0])
            if holds is not None:
                return self.resolve(argument[1 if holds else 2])
        argument = self.resolve(argument)
        result = _FUNCTIONS[function](self, argument) if function in _FUNCTIONS else UNKNOWN
        if result == UNKNOWN and function not in _LOOKUPS:
            self.possible.append(argument)
        return result

    def _spend(self, characters: int) -> None:
        self._work += characters
        if self._work > _MAX_WORK:
            raise TemplateError("the template's expressions grow too large to work out")

    def _concatenate(self, parts: list[Any], separator: str = "") -> str:
        texts = [part if isinstance(part, str) else UNKNOWN for part in parts]
        self._spend(sum(map(len, texts)) + len(separator) * len(texts))
        return separator.join(texts)

    def ref(self, name: Any) -> Any:
        if not isinstance(name, str):
            return UNKNOWN
        if name in self.template.parameters:
            return self._parameter(name)
        if name in self.template.resources:
            self.lacked_ids |= name not in self._ids
            return self._ids.get(name, UNKNOWN)
        stack, partition = self.stack, partition_of(self.stack)
        return {
            "AWS::AccountId": stack.account,
            "AWS::NoValue": None,
            "AWS::Partition": partition,
            "AWS::Region": stack.region,
            "AWS::StackId": stack.id,
            "AWS::StackName": stack.name,
            "AWS::URLSuffix": "amazonaws.com.cn" if partition == "aws-cn" else "amazonaws.com",
        }.get(name, UNKNOWN)

    def given(self, parameter: str) -> str:
        """The text that a parameter was given. For an SSM type, that is the name to look up."""
        default = mapping(self.template.parameters[parameter]).get("Default")
        value = self.stack.parameters.get(parameter, default)
        if isinstance(value, bool):
            return str(value).lower()
        return value if isinstance(value, str) and value != _MASKED else UNKNOWN

    def _parameter(self, name: str) -> Any:
        # A nested stack is described with the values that its parent passed, already resolved.
        definition = mapping(self.template.parameters[name])
        kind, value = str(definition.get("Type")), self.given(name)
        if kind.startswith("AWS::SSM::Parameter::Value"):
            value = self.stack.resolved_parameters.get(name, UNKNOWN)
        elif value == UNKNOWN:
            self.possible.append(definition.get("Default"))
        if value in {UNKNOWN, _MASKED}:
            return UNKNOWN
        return [item.strip() for item in value.split(",")] if "List" in kind else value

    def get_att(self, argument: Any) -> Any:
        match argument.split(".", 1) if isinstance(argument, str) else argument:
            case [str(name), str(attribute)] if name in self.template.resources:
                kind, physical_id = self.template.resources[name]["Type"], known(self.ref(name))
            case _:
                return UNKNOWN
        if not physical_id:
            return UNKNOWN
        if attribute.startswith("Outputs."):
            child = self._neighbours.by_id.get(physical_id)
            return (
                child.outputs.get(attribute.removeprefix("Outputs."), UNKNOWN) if child else UNKNOWN
            )
        noun = kind.rpartition("::")[2]
        if attribute in {"Arn", f"{noun}Arn"}:
            return arn_of(kind, physical_id, self.stack) or UNKNOWN
        is_its_id = attribute in {"Id", "KeyId", "QueueUrl"} or (noun, attribute) in _OTHER_IDS
        if is_its_id or list(schema_of(kind).identifier) == [attribute]:
            return physical_id
        return UNKNOWN

    def sub(self, argument: Any) -> Any:
        match argument:
            case str(text):
                variables: Mapping[str, Any] = {}
            case [str(text), dict(variables)]:
                pass
            case _:
                return UNKNOWN
        parts = _VARIABLE.split(text)
        parts[1::2] = [self._variable(name, variables) for name in parts[1::2]]
        return self._concatenate(parts)

    def _variable(self, name: str, variables: Mapping[str, Any]) -> Any:
        if name.startswith("!"):
            return f"${{{name[1:]}}}"
        if name in variables:
            return variables[name]
        value = self.get_att(name) if "." in name else self.ref(name)
        self._spend(len(value or ""))
        return value

    def join(self, argument: Any) -> Any:
        match argument:
            case [str(separator), list(parts)]:
                return self._concatenate(parts, separator)
        return UNKNOWN

    def split(self, argument: Any) -> Any:
        match argument:
            case [str(separator), str(text)] if separator and known(text):
                return text.split(separator)
        return UNKNOWN

    def select(self, argument: Any) -> Any:
        match argument:
            case [str(index), list(items)] if re.fullmatch(r"[0-9]{1,6}", index):
                return items[int(index)] if int(index) < len(items) else UNKNOWN
        return UNKNOWN

    def find_in_map(self, argument: Any) -> Any:
        match argument:
            case [name, first, second, *options] if all(map(known, (name, first, second))):
                row = mapping(mapping(self.template.mappings.get(name)).get(first))
                if second in row:
                    return self.resolve(row[second])
                return mapping(options[0] if options else None).get("DefaultValue", UNKNOWN)
        return UNKNOWN

    def import_value(self, name: Any) -> Any:
        return self._neighbours.exports.get((self.stack.place, known(name) or ""), UNKNOWN)

    def get_stack_output(self, argument: Any) -> Any:
        argument = mapping(argument)
        key = self._producer(argument)
        self.producers.append(key)
        if "RoleArn" in argument:
            self.possible.append(argument["RoleArn"])
        producer = self._neighbours.by_key.get(key) if key else None
        name = known(argument.get("OutputName"))
        return producer.outputs.get(name, UNKNOWN) if producer and name else UNKNOWN

    def _producer(self, argument: Mapping[str, Any]) -> StackKey | None:
        name = known(argument.get("StackName"))
        if name and STACK_ID.fullmatch(name):
            return key_of(name)
        region = known(argument.get("Region") or self.stack.region) or UNKNOWN
        account = self.stack.account
        if argument.get("RoleArn"):
            role = parse_arn(str(argument["RoleArn"]))
            account = role.account if role else UNKNOWN
        return StackKey(account, region, name) if name else None

    def _condition(self, name: Any) -> bool | None:
        if not isinstance(name, str):
            return None
        if name not in self._conditions:
            self._conditions[name] = None  # what a condition that names itself comes to
            self._conditions[name] = self._truth(self.resolve(self.template.conditions.get(name)))
        return self._conditions[name]

    def _truth(self, value: Any) -> bool | None:
        if isinstance(value, dict):
            self._depth += 1
            try:
                return self._condition(value.get("Condition"))
            finally:
                self._depth -= 1
        return {"true": True, "false": False}.get(known(value) or "")

    def equals(self, argument: Any) -> Any:
        match argument:
            case [str(left), str(right)] if UNKNOWN not in left + right:
                both = {left.lower(), right.lower()}
                if left == right or not any(both <= spellings for spellings in _BOOLEANS):
                    return self.resolve(left == right)
        return UNKNOWN

    def negate(self, argument: Any) -> Any:
        truths = [self._truth(item) for item in as_list(argument)]
        return self.resolve(not truths[0]) if truths in ([True], [False]) else UNKNOWN

    def decide(self, argument: Any, *, decisive: bool) -> Any:
        """Fn::Or is decided by one true operand, and Fn::And by one false."""
        truths = [self._truth(item) for item in as_list(argument)]
        if decisive in truths:
            return self.resolve(decisive)
        return UNKNOWN if None in truths else self.resolve(not decisive)


_FUNCTIONS: dict[str, Callable[[Resolver, Any], Any]] = {
    "Ref": Resolver.ref,
    "Fn::And": lambda resolver, argument: resolver.decide(argument, decisive=False),
    "Fn::Base64": lambda _, argument: argument,  # user data is searched as it was written
    "Fn::Equals": Resolver.equals,
    "Fn::FindInMap": Resolver.find_in_map,
    "Fn::GetAtt": Resolver.get_att,
    "Fn::GetStackOutput": Resolver.get_stack_output,
    "Fn::ImportValue": Resolver.import_value,
    "Fn::Join": Resolver.join,
    "Fn::Not": Resolver.negate,
    "Fn::Or": lambda resolver, argument: resolver.decide(argument, decisive=True),
    "Fn::Select": Resolver.select,
    "Fn::Split": Resolver.split,
    "Fn::Sub": Resolver.sub,
}
# Their arguments say where a value is, and are no part of it.
_LOOKUPS = frozenset({"Ref", "Fn::GetAtt", "Fn::GetStackOutput", "Fn::ImportValue"})
