"""What has stood still for so long that a person must look, whatever the cause."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from ..model.case import Case
from ..model.organization import Coverage, Gap, GapKind
from .gate import STALLED_AFTER


def stalled_cases(
    cases: Iterable[Case], coverage: Mapping[str, Coverage], now: datetime
) -> list[Case]:
    """The cases must be settled under today's pauses and window."""

    def is_left_out(case: Case) -> bool:
        known = coverage.get(case.key.account)
        return known is not None and known.leaves_out(case.key.region)

    return [c for c in cases if c.stalls_at and c.stalls_at <= now and not is_left_out(c)]


def lasting_gaps(coverage: Mapping[str, Coverage], now: datetime) -> list[Gap]:
    return [
        gap
        for known in coverage.values()
        if known.failing_since and now - known.failing_since >= STALLED_AFTER
        for gap in known.gaps
        if gap.kind is GapKind.FAILED
    ]
