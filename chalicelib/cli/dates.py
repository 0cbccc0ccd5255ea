"""Dates as people type them. One that names no zone is in UTC, like all that commands print."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from ..errors import BadInputError
from ..model.duration import parse_duration

_DAY = timedelta(days=1)
_DAYS_AGO = {"today": 0, "yesterday": 1}
_DAY_FORMATS = (
    "%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d"
)  # fmt: skip
_MONTH_FORMATS = ("%Y %m", "%b %Y", "%B %Y")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?P<seconds>:\d\d)?.*")


class Period(NamedTuple):
    """All that a date covers: from start up to, and not including, end."""

    start: datetime
    end: datetime


def parse_range(
    since: str | None, until: str | None, now: datetime
) -> tuple[datetime | None, datetime | None]:
    """From the start of since to the end of until."""
    start = None if since is None else parse_span("--since", since, now).start
    end = None if until is None else parse_span("--until", until, now).end
    if start and end and start >= end:
        raise BadInputError(f"--since {since!r} is not before --until {until!r}: swap them")
    return start, end


def parse_span(option: str, text: str, now: datetime) -> Period:
    typed = " ".join(text[:100].upper().split())
    readings: list[Period] = []
    with suppress(OverflowError):
        readings = _relative(typed.lower(), now) or _time(typed) or _calendar(typed)
    if len(readings) > 1:
        one, other = (span.start for span in readings)
        raise BadInputError(
            f"{option} {text!r} could be {one.day} {one:%B} or {other.day} {other:%B}: "
            f"write {one:%Y-%m-%d} or {other:%Y-%m-%d}"
        )
    if not readings:
        raise BadInputError(
            f"{option} {text[:100]!r} is not a date: give one with its whole year, such as "
            "2027-01-31, 31 Jan 2027 or 2027-01-31 14:30, or an age such as 30d"
        )
    return readings[0]


def _relative(typed: str, now: datetime) -> list[Period]:
    if typed in _DAYS_AGO:
        today = now.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        start = today - _DAY * _DAYS_AGO[typed]
        return [Period(start, start + _DAY)]
    # People write "3m" for months as often as for minutes.
    if re.fullmatch(r"\d+ ?m( ago)?", typed):
        raise BadInputError(f"{typed!r} could be minutes or months: use min, or days as in 90d")
    with suppress(BadInputError):
        then = now if typed == "now" else now - parse_duration(typed.removesuffix(" ago"))
        return [Period(then, then)]
    return []


def _time(typed: str) -> list[Period]:
    if written := _TIME.fullmatch(typed):
        with suppress(ValueError):
            time = datetime.fromisoformat(typed.removesuffix("UTC").strip())
            start = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
            return [Period(start, start + timedelta(seconds=1 if written["seconds"] else 60))]
    return []


def _calendar(typed: str) -> list[Period]:
    words = " ".join(re.sub(r"(?<=\d)(ST|ND|RD|TH)\b|[-/.,]", " ", typed).split())
    words = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", words)
    days = [Period(day, day + _DAY) for day in _read(words, _DAY_FORMATS)]
    months = _read(words, _MONTH_FORMATS)
    return days or [Period(first, (first + 31 * _DAY).replace(day=1)) for first in months]


def _read(words: str, formats: tuple[str, ...]) -> list[datetime]:
    found = set()
    for each in formats:
        with suppress(ValueError):
            found.add(datetime.strptime(words, each).replace(tzinfo=UTC))
    return sorted(found)
