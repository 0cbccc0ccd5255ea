"""What can go wrong with Slack, and what to do about it."""

from ...errors import JanitorError

UNREACHABLE = "unreachable"
BAD_ANSWER = "unexpected_answer"
NO_SECRET = "no_secret"  # noqa: S105 (an error code)
RATE_LIMITED = "ratelimited"
DOWN = "service_unavailable"

_UNAVAILABLE = frozenset({UNREACHABLE, RATE_LIMITED, DOWN})
# Usually an outage, but one message can also provoke these every time that it is sent.
_HICCUPS = frozenset({BAD_ANSWER, "internal_error", "fatal_error", "request_timeout"})
_BAD_TOKEN = frozenset(
    {"invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired"}
)
_INVITE = "check the channel's id in the policy, and `/invite @cdk-janitor` there"
_BAD_CHANNEL = {
    "channel_not_found": _INVITE,
    "not_in_channel": _INVITE,
    "is_archived": "name another channel in the policy",
    "restricted_action": "allow the app to post there",
    "restricted_action_read_only_channel": "allow the app to post there",
}
_REMEDIES = {
    **dict.fromkeys(_UNAVAILABLE | _HICCUPS, "it will be tried again"),
    **dict.fromkeys(_BAD_TOKEN, "put the app's current bot token in the secret"),
    **_BAD_CHANNEL,
    "missing_scope": "give the app the scopes in slack-app-manifest.yaml, and reinstall it",
    "no_such_subteam": "check the group's id in the policy",
    "plan_upgrade_required": "user groups need a paid plan, so name users in the policy",
}


class SlackError(JanitorError):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code

    @property
    def is_outage(self) -> bool:
        """No other call would fare better just now."""
        return self.code in {NO_SECRET, *_UNAVAILABLE, *_BAD_TOKEN}

    @property
    def may_pass(self) -> bool:
        """Slack has not refused this call itself, so it is worth making again."""
        return self.is_outage or self.code in _HICCUPS

    @property
    def is_about_the_channel(self) -> bool:
        return self.code in _BAD_CHANNEL

    @property
    def is_about_the_message(self) -> bool:
        return self.code in {"message_not_found", "cant_update_message", "edit_window_closed"}


def failed(doing: str, code: str, detail: str | None = None) -> SlackError:
    remedy = _REMEDIES.get(code, "look the error up in Slack's API reference")
    return SlackError(code, f"Slack: could not {doing} ({detail or code}): {remedy}")


def not_set_up() -> SlackError:
    return SlackError(
        NO_SECRET,
        "Slack: the policy names a channel, but CDK_JANITOR_SLACK_SECRET is not set: "
        "set it, or no notice is sent and no quarantine starts under those rules",
    )
