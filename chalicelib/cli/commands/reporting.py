"""`report`."""

from pathlib import Path
from typing import Annotated

import typer


def report(
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FILE", help="A .html page, or a .csv with a row a case."
        ),
    ] = Path("cdk-janitor-report.html"),
) -> None:
    """Write a report of cases, deletions and coverage. Reads the table, and changes nothing."""
    from ...model.text import count, listed
    from ...report.coverage import BLIND, account_rows
    from ...report.output import check_output
    from ...report.write import FORMATS, write_report
    from ..connect import open_janitor
    from ..terminal import say, warn

    output = output.expanduser()
    check_output(output, FORMATS)
    snapshot = write_report(open_janitor().tolerant(), output)
    still_open = count(len(snapshot.open), "open case")
    say(f"Wrote {output}: {still_open}, {snapshot.endings.total():,} closed.")
    if snapshot.roster is None:
        warn("no sweep has run yet, so no orphan is known: run `cdk-janitor sweep`")
    elif blind := [row.account.id for row in account_rows(snapshot) if row.sight in BLIND]:
        warn(f"orphans may be missing, as {listed(blind, 3)} had a gap or no recent scan")
