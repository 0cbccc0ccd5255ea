"""What a job works with."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from .aws.cloud import Cloud
from .notices.slack.client import Slack
from .parallel import interrupted
from .table.rows import Table


def utc_now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    return uuid.uuid4().hex[:16]


@dataclass(frozen=True, kw_only=True)
class Janitor:
    table: Table
    cloud: Cloud
    # None unless a secret is named. It reads the secret only when there is something to say.
    slack: Slack | None = None
    now: Callable[[], datetime] = utc_now
    # One sweep, tick or command. No run both opens a case and deletes its stack.
    run_id: str = field(default_factory=new_id)
    # Long jobs save their place and stop here, before Lambda would stop them.
    deadline: datetime | None = None
    # Told the id of each stack whose deletion CloudFormation has, or may have, begun.
    on_deletion: Callable[[str], None] = lambda _: None

    @property
    def out_of_time(self) -> bool:
        """Ctrl-C ends the time at once."""
        return interrupted() or (self.deadline is not None and self.now() >= self.deadline)
