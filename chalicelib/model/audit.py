"""One line of the audit trail."""

from dataclasses import dataclass
from datetime import datetime

from .stack import key_of
from .stored import Stored


@dataclass(frozen=True, kw_only=True)
class AuditEntry(Stored):
    at: datetime
    action: str
    actor: str
    detail: str
    app_id: str | None = None
    stack_id: str | None = None

    @property
    def stack_name(self) -> str | None:
        return key_of(self.stack_id).name if self.stack_id else None
