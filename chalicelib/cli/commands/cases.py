"""`cases` and `explain`."""

from dataclasses import replace
from typing import Annotated

import typer

from ...model.case import State
from ..options import AsJson, OneApp, OneStack


def cases(
    app: OneApp = None,
    state: Annotated[
        list[State] | None,
        typer.Option("--state", metavar="STATE", help=f"Repeatable. One of {', '.join(State)}."),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Include cases closed more than a day ago.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List the cases, and what each is waiting for."""
    from ..as_json import case_list_json
    from ..connect import open_hub
    from ..show import show_case_list
    from ..terminal import print_json

    listing = open_hub().cases(app, all_closed=everything or any(s.is_closed for s in state or ()))
    if state:
        listing = replace(listing, cases=tuple(c for c in listing.cases if c.state in state))
    if as_json:
        print_json(case_list_json(listing))
    else:
        show_case_list(listing)


def explain(stack: OneStack, as_json: AsJson = False) -> None:
    """Show one case in full. Includes its findings, its history, and what deleting destroys."""
    from ...jobs.hub import TableHub
    from ...judge.record_store import load_record
    from ..as_json import case_in_full_json, record_json
    from ..connect import open_hub
    from ..show import show_case, show_record
    from ..terminal import print_json

    hub = open_hub()
    case = hub.explain(stack)
    # Templates and parameters are for operators, so the API does not offer them.
    record = load_record(hub.janitor.table, case.stack_id) if isinstance(hub, TableHub) else None
    if as_json:
        print_json(case_in_full_json(case) | {"record": record_json(record) if record else None})
        return
    show_case(case)
    if record:
        show_record(record)
