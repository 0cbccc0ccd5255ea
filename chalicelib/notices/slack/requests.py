"""Requests from Slack: proving that they are, and reading the click in one.

Importing any part of slack_sdk loads its whole web client, which a cold start cannot afford.
"""

import hashlib
import hmac
import json
import re
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any
from urllib.parse import parse_qs

from ...errors import BadInputError
from .cards import Click

_OLDEST_SECONDS = 300
# A click carries its whole card, and the largest of those encodes to a fraction of this.
_MOST_BYTES = 256 * 1024


def is_from_slack(
    headers: Mapping[str, str], body: bytes, secret: Callable[[], str], now: datetime
) -> bool:
    """The secret is fetched only for a request that is well formed and recent."""
    given = {name.lower(): value for name, value in headers.items()}
    timestamp = given.get("x-slack-request-timestamp", "")
    claimed = given.get("x-slack-signature", "")
    return bool(
        re.fullmatch(r"[0-9]{1,12}", timestamp)
        and re.fullmatch(r"v0=[0-9a-f]{64}", claimed)
        and abs(now.timestamp() - int(timestamp)) <= _OLDEST_SECONDS
        and hmac.compare_digest(_signature(secret(), timestamp, body), claimed)
    )


def read_click(body: bytes, now: datetime) -> Click | None:
    """None for Slack's other requests, such as its check of our certificate."""
    if len(body) > _MOST_BYTES:
        raise BadInputError(f"the request is over {_MOST_BYTES:,} bytes, which no click is")
    try:
        form = parse_qs(body.decode())
        if "ssl_check" in form:
            return None
        payload = json.loads(form["payload"][0])
        if payload["type"] != "block_actions":
            return None
        action, thread = payload["actions"][0], _text(payload, "message", "thread_ts")
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise BadInputError("the request holds no Slack payload") from error
    if not _text(payload, "user", "id"):
        raise BadInputError("the click names no user")
    return Click(
        id=hashlib.sha256(body).hexdigest()[:32],
        at=now,
        user=_text(payload, "user", "id"),
        user_name=_text(payload, "user", "username"),
        user_workspace=_text(payload, "user", "team_id"),
        workspace=_text(payload, "team", "id"),
        channel=_text(payload, "channel", "id") or _text(payload, "container", "channel_id"),
        thread="" if thread == _text(payload, "message", "ts") else thread,
        action=_text(action, "action_id"),
        value=_text(action, "value") or _text(action, "selected_option", "value"),
    )


def _signature(secret: str, timestamp: str, body: bytes) -> str:
    return "v0=" + hmac.digest(secret.encode(), f"v0:{timestamp}:".encode() + body, "sha256").hex()


def _text(value: Any, *path: str) -> str:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    # JSON can spell half a character, which could be neither logged nor audited.
    return value[:100].encode(errors="replace").decode() if isinstance(value, str) else ""
