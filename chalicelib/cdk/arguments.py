"""The arguments of `cdk deploy`, sorted into those for synthesis and those for deployment."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import BadInputError

# A test compares these with the CDK CLI's own registry of options.
SHARED_VALUES = {
    *("app", "build", "context", "plugin", "profile", "region", "proxy", "ca-bundle-path"),
    *("role-arn", "output", "unstable", "telemetry-file"),
}
SHARED_SWITCHES = {
    *("trace", "strict", "lookups", "ignore-errors", "verbose", "debug", "debug-app", "debug-cli"),
    *("ec2creds", "version-reporting", "path-metadata", "asset-metadata", "staging", "notices"),
    *("color", "ci", "yes", "exclusively", "json", "help", "version"),
}
DEPLOY_VALUES = {
    *("build-exclude", "require-approval", "notification-arns", "rollback-trigger-alarm-arns"),
    *("monitoring-time-minutes", "tags", "change-set-name", "method", "parameters", "progress"),
    *("outputs-file", "toolkit-stack-name", "concurrency", "asset-build-concurrency"),
    *("hotswap-ecs-minimum-healthy-percent", "hotswap-ecs-maximum-healthy-percent"),
    "hotswap-ecs-stabilization-timeout-seconds",
}
DEPLOY_SWITCHES = {
    *("all", "execute", "import-existing-resources", "force", "previous-parameters", "rollback"),
    *("hotswap", "hotswap-fallback", "watch", "logs", "asset-parallelism", "asset-prebuild"),
    *("ignore-no-stacks", "revert-drift", "express"),
}
ALIASES = {
    "a": "app",
    "c": "context",
    "p": "plugin",
    "v": "verbose",
    "i": "ec2creds",
    "y": "yes",
    "r": "role-arn",
    "o": "output",
    "E": "build-exclude",
    "e": "exclusively",
    "t": "tags",
    "m": "method",
    "f": "force",
    "O": "outputs-file",
    "R": "no-rollback",
    "j": "json",
    "h": "help",
    "telemetry": "version-reporting",
}
_VALUES = SHARED_VALUES | DEPLOY_VALUES
_SWITCHES = SHARED_SWITCHES | DEPLOY_SWITCHES
_STACK = ""  # the name under which a stack pattern is kept


@dataclass(frozen=True)
class Argument:
    name: str
    value: str
    words: tuple[str, ...]


@dataclass(frozen=True)
class CdkArguments:
    arguments: tuple[Argument, ...]
    environment: Mapping[str, str]
    settings: Mapping[str, Any]  # cdk.json over ~/.cdk.json

    def values(self, name: str) -> list[str]:
        """From the command line, else from the variable that CDK reads, such as CDK_HOTSWAP."""
        given = [argument.value for argument in self.arguments if argument.name == name]
        variable = self.environment.get(f"CDK_{name.upper().replace('-', '_')}")
        return given or ([variable] if variable else [])

    def is_on(self, name: str, *, default: bool = False) -> bool:
        values = self.values(name)
        return values[-1] == "true" if values else default

    def setting(self, name: str) -> str | None:
        """The value of an option that cdk.json can hold too."""
        value = [self.settings.get(name), *self.values(name)][-1]
        return value if isinstance(value, str) else None

    @property
    def patterns(self) -> list[str]:
        return [] if self.is_on("all") else [a.value for a in self.arguments if a.name == _STACK]

    @property
    def tags(self) -> dict[str, str]:
        """The tags with which CDK would replace those of every stack."""
        if not (given := self.values("tags")):
            stored = self.settings.get("tags")
            try:
                return {tag["Key"]: tag["Value"] for tag in stored} if stored else {}
            except (KeyError, TypeError):
                if isinstance(stored, dict):  # CDK ignores this form
                    return {}
                raise BadInputError('each of "tags" in cdk.json needs a Key and a Value') from None
        if odd := [tag for tag in given if tag and "=" not in tag]:
            raise BadInputError(f"the tag {odd[0]!r} has no value: write --tags KEY=VALUE")
        return dict(tag.split("=", 1) for tag in given if tag)

    @property
    def unfinished(self) -> str | None:
        """Why a successful run would not show that the stacks now match the assembly."""
        if self.is_on("hotswap") or self.is_on("hotswap-fallback"):
            return "this was a hotswap"
        methods = self.values("method")
        if not self.is_on("execute", default=True) or "prepare-change-set" in methods:
            return "the change sets were not executed"
        if "execute-change-set" in methods:
            return "the change set may come from another synthesis"
        if unknown := [a for a in self.arguments if a.name not in {*_VALUES, *_SWITCHES, _STACK}]:
            return f"cdk-janitor does not know what {unknown[0].words[0]} does"
        return None

    def for_synth(self) -> list[str]:
        left_out = DEPLOY_VALUES | DEPLOY_SWITCHES | {"notices"}
        if not self.patterns:
            left_out |= {_STACK, "exclusively"}
        return ["synth", *self._words(left_out), "--quiet", "--no-notices"]

    def for_deploy(self, assembly: str, *, built: bool) -> list[str]:
        """Deploy the tagged assembly as it is."""
        words = ["deploy", *self._words({"app", "tags", *(["build"] if built else [])})]
        # Empty values override cdk.json and the environment.
        if self.tags:
            words += ["--tags", ""]
        if built and self.setting("build"):
            words += ["--build", ""]
        return [*words, "--app", assembly]

    def _words(self, left_out: set[str]) -> list[str]:
        return [word for a in self.arguments if a.name not in left_out for word in a.words]


def parse(words: Sequence[str]) -> tuple[Argument, ...]:
    waiting = [part for word in words for part in _unclustered(word)][::-1]
    arguments = []
    while waiting:
        word = waiting.pop()
        arguments.append(
            _option(word, waiting) if word.startswith("-") else Argument(_STACK, word, (word,))
        )
    return tuple(arguments)


def _unclustered(word: str) -> Iterator[str]:
    if re.fullmatch(r"-[A-Za-z]{2,}", word):
        yield from (f"-{letter}" for letter in word[1:])
    else:
        yield word


def _option(word: str, waiting: list[str]) -> Argument:
    written, equals, value = word.lstrip("-").partition("=")
    name = re.sub(r"(?<=[a-z0-9])([A-Z])", lambda m: f"-{m[1].lower()}", written) or word
    name = ALIASES.get(name, name)
    if name.startswith("no-"):
        name = name.removeprefix("no-")
        return Argument(ALIASES.get(name, name), "false", (word,))
    if equals:
        return Argument(name, value, (word,))
    has_next = bool(waiting) and not waiting[-1].startswith("-")
    if name in _VALUES and not has_next:
        raise BadInputError(f"the CDK option {word} needs a value")
    if has_next and (name not in _SWITCHES or waiting[-1] in ("true", "false")):
        value = waiting.pop()
        return Argument(name, value, (word, value))
    return Argument(name, "true", (word,))
