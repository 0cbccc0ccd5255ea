"""The one writer of CSV, which is as safe in a spreadsheet as on a terminal."""

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from .printable import printable

# East Asian spreadsheets also take the full-width forms.
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
_LONGEST_CELL = 32_000  # Excel spills a cell of over 32,767 characters into rows of its own.


def csv_text(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Every cell is shown as text, whoever wrote it. None is an empty cell."""
    text = io.StringIO()
    # Quoted throughout: where the list separator is ";", a bare one would begin a new cell.
    writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerows(map(_cell, row) for row in (columns, *rows))
    return text.getvalue()


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="seconds")
    text = printable("" if value is None else str(value).replace("\r\n", "\n"))
    if text.startswith(("\t", "\n")) or text.lstrip().startswith(_FORMULA_STARTS):
        text = f"'{text}"
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}… (cut short)"
