"""Arguments and options that several commands share."""

from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
OneApp = Annotated[str | None, typer.Option("--app", metavar="APP", help="Only this app id.")]
OneStack = Annotated[str, typer.Argument(metavar="STACK", help="A stack id, or a unique name.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why. It goes into the audit trail.")]
OneCopy = Annotated[
    int | None,
    typer.Option(metavar="NUMBER", min=1, help="Only this copy, as `deployments --app` lists it."),
]
