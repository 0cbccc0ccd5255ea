"""The app's two secrets. No message here ever quotes them."""

import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from ...errors import JanitorError
from .errors import NO_SECRET, SlackError

# A warm Lambda takes up a rotated secret within this time.
_FRESH_SECONDS = 300


@dataclass(frozen=True)
class Keys:
    bot_token: str = field(repr=False)
    signing_secret: str = field(repr=False)


class SlackSecret:
    def __init__(self, name: str, read: Callable[[str], str]) -> None:
        """Read gives the text of a named secret. It is not called until the keys are needed."""
        self._name = name
        self._read = read
        self._keys: Keys | None = None
        self._read_at = 0.0

    def keys(self) -> Keys:
        if self._keys is None or time.monotonic() - self._read_at > _FRESH_SECONDS:
            self._keys, self._read_at = self._load(), time.monotonic()
        return self._keys

    def _load(self) -> Keys:
        try:
            text = self._read(self._name)
        except JanitorError as error:
            remedy = "check CDK_JANITOR_SLACK_SECRET"
            raise SlackError(NO_SECRET, f"Slack: no secret: {error}: {remedy}") from error
        try:
            fields = json.loads(text.removeprefix("\ufeff"))
            values = [fields[key].strip() for key in ("bot_token", "signing_secret")]
        except (ValueError, LookupError, TypeError, AttributeError):
            values = []
        # The HTTP library would quote a token with a line break in it, in its own error.
        if not values or not all(re.fullmatch(r"[!-~]+", value) for value in values):
            shape = '{"bot_token": "xoxb-...", "signing_secret": "..."}'
            raise SlackError(NO_SECRET, f"Slack: secret {self._name} must hold JSON like {shape}")
        return Keys(*values)
