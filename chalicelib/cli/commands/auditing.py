"""`audit`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from ...errors import BadInputError
from ...model.audit import AuditEntry
from ...model.stack import key_of
from ..options import AsJson, OneApp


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
    from ...table.audit import load_audit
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

    entries = [
        entry
        for entry in load_audit(open_janitor().tolerant().table, start, end)
        if app in (None, entry.app_id)
        and (stack is None or stack in (entry.stack_id, _stack_name(entry)))
    ]
    if not formats:
        _show(entries)
    elif output:
        write_whole(output, _export(entries, formats.pop()))
        say(f"Wrote {output}: {count(len(entries), 'audit record')}.")
    else:
        sys.stdout.write(_export(entries, formats.pop()))


def _export(entries: Sequence[AuditEntry], ending: str) -> str:
    from ...report.sheets import audit_csv

    if ending == ".csv":
        return audit_csv(entries)
    return json.dumps({"entries": [_entry_json(entry) for entry in entries]}, indent=2) + "\n"


def _entry_json(entry: AuditEntry) -> dict[str, Any]:
    return {
        "at": entry.at.isoformat(),
        "action": entry.action,
        "actor": entry.actor,
        "app_id": entry.app_id,
        "stack_name": _stack_name(entry),
        "stack_id": entry.stack_id,
        "detail": entry.detail,
    }


def _show(entries: Sequence[AuditEntry]) -> None:
    from ...model.text import moment
    from ..terminal import print_table, say

    if not entries:
        say("No audit records match.")
        return
    print_table(
        ["When", "Action", "Stack", "By", "Detail"],
        ([moment(e.at), e.action, _stack_name(e) or "", e.actor, e.detail] for e in entries),
    )


def _stack_name(entry: AuditEntry) -> str | None:
    return key_of(entry.stack_id).name if entry.stack_id else None
