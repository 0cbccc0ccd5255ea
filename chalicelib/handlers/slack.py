"""POST /slack/actions. Slack waits three seconds, so this stores the click and does no more."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import lru_cache, partial
from http import HTTPStatus
from typing import Any

import structlog

from ..aws.secrets import read_secret
from ..errors import BadInputError, JanitorError
from ..logs import configure_logs
from ..notices.slack.click_store import save_click
from ..notices.slack.requests import is_from_slack, read_click
from ..notices.slack.secret import SlackSecret
from ..settings import Settings
from ..table.dynamo import DynamoTable
from ..table.rows import Table
from .warm import warm_cloud

log = structlog.get_logger()


def receive_click(headers: Mapping[str, str], raw_body: bytes, context: Any) -> int:
    """Returns the HTTP status, to be sent with an empty body."""
    configure_logs(as_json=True)
    structlog.contextvars.clear_contextvars()
    structlog.contextvars.bind_contextvars(request=getattr(context, "aws_request_id", None))
    settings = Settings.from_environment()
    if settings.slack_secret is None:
        log.warning("slack_request_refused", reason="CDK_JANITOR_SLACK_SECRET is not set")
        return HTTPStatus.UNAUTHORIZED.value
    table, secret = _connect(settings, settings.slack_secret)
    now = datetime.now(UTC)
    return store_click(table, lambda: secret.keys().signing_secret, headers, raw_body, now).value


def store_click(
    table: Table, secret: Callable[[], str], headers: Mapping[str, str], body: bytes, now: datetime
) -> HTTPStatus:
    try:
        if not is_from_slack(headers, body, secret, now):
            log.warning("slack_request_refused", reason="its signature is wrong, missing or old")
            return HTTPStatus.UNAUTHORIZED
        if click := read_click(body, now):
            save_click(table, click)
            log.info("click_stored", user=click.user, action=click.action)
    except BadInputError as error:
        log.warning("slack_request_refused", reason=str(error))
        return HTTPStatus.BAD_REQUEST
    except JanitorError as error:
        # Slack shows the person that the click failed, so they can click again.
        log.error("click_not_stored", error=str(error))  # noqa: TRY400 (the line says it all)
        return HTTPStatus.SERVICE_UNAVAILABLE
    return HTTPStatus.OK


@lru_cache(maxsize=1)
def _connect(settings: Settings, secret_name: str) -> tuple[Table, SlackSecret]:
    """Not through jobs/connect.py, which would load much that a click does not need."""
    cloud = warm_cloud()
    secret = SlackSecret(secret_name, partial(read_secret, cloud))
    return DynamoTable(cloud.call, settings.table), secret
