"""`audit`."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any

import typer

from ...errors import BadInputError
from ...model.audit import AuditEntry
from ...model.stack import key_of
from ..options import AsJson, OneApp

# A table is held whole to fit its columns, so a long trail is printed as several.
_ROWS_A_TABLE = 10_000


def audit(
    since: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="From this date, time or age: 2027-01-31, 30d. In UTC."),
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Up to and including this date or time.")
    ] = None,
    app: OneApp = None,
    stack: Annotated[
        str | None,
        typer.Option("--stack", metavar="STACK", help="Only this id, or every stack of this name."),
    ] = None,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV instead of a table.")] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write a .csv or .json file instead."),
    ] = None,
) -> None:
    """Print the audit trail: every publish, decision and deletion, oldest first."""
    from ...janitor import utc_now
    from ...model.text import count
    from ...report.output import check_output, write_whole
    from ...table.audit import read_audit
    from ..connect import open_janitor
    from ..dates import parse_range
    from ..terminal import say

    start, end = parse_range(since, until, utc_now())
    formats = {ending for ending, asked in ((".json", as_json), (".csv", as_csv)) if asked}
    if output:
        output = output.expanduser()
        formats.add(check_output(output, (".csv", ".json")))
    if len(formats) > 1:
        raise BadInputError("both JSON and CSV were asked for: choose one")
    stack = stack and stack.strip()
    if stack and stack.startswith("arn:"):
        key_of(stack)  # Refuses half an id, which would match nothing.

    trail = read_audit(open_janitor().tolerant().table, start, end, stack)
    found = 0

    def entries() -> Iterator[AuditEntry]:
        nonlocal found
        for entry in trail:
            if app in (None, entry.app_id):
                found += 1
                yield entry

    if not formats:
        _show(entries())
    elif output:
        write_whole(output, _export(entries(), formats.pop()))
        say(f"Wrote {output}: {count(found, 'audit record')}.")
    else:
        sys.stdout.writelines(_export(entries(), formats.pop()))


def _export(entries: Iterator[AuditEntry], ending: str) -> Iterator[str]:
    from ...report.sheets import audit_csv
    from ..terminal import json_lines

    # Read before the heading is printed, so that a table which cannot be read prints nothing.
    first = list(islice(entries, 1))
    entries = chain(first, entries)
    return audit_csv(entries) if ending == ".csv" else json_lines(entries=map(_entry_json, entries))


def _entry_json(entry: AuditEntry) -> dict[str, Any]:
    return {
        "at": entry.at.isoformat(),
        "action": entry.action,
        "actor": entry.actor,
        "app_id": entry.app_id,
        "stack_name": entry.stack_name,
        "stack_id": entry.stack_id,
        "detail": entry.detail,
    }


def _show(entries: Iterable[AuditEntry]) -> None:
    from ...model.text import moment
    from ...table.lookups import in_batches
    from ..terminal import print_table, say

    some = None
    for some in in_batches(entries, _ROWS_A_TABLE):
        print_table(
            ["When", "Action", "Stack", "By", "Detail"],
            ([moment(e.at), e.action, e.stack_name or "", e.actor, e.detail] for e in some),
        )
    if not some:
        say("No audit records match.")
