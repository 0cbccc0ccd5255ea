"""The one writer of CSV, which is as safe in a spreadsheet as on a terminal."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain

from .printable import printable

# East Asian spreadsheets also take the full-width forms.
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
_LONGEST_CELL = 32_000  # Excel spills a cell of over 32,767 characters into rows of its own.


def csv_text(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    return "".join(csv_lines(columns, rows))


def csv_lines(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """Every cell is shown as text, whoever wrote it. None is an empty cell."""
    for row in chain([columns], rows):
        line = io.StringIO()
        # Quoted throughout: where the list separator is ";", a bare one would begin a new cell.
        csv.writer(line, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow(map(_cell, row))
        yield line.getvalue()


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="seconds")
    text = printable("" if value is None else str(value).replace("\r\n", "\n"))
    if text.startswith(("\t", "\n")) or text.lstrip().startswith(_FORMULA_STARTS):
        text = f"'{text}"
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}… (cut short)"
