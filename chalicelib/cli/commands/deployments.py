"""`deployments`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Annotated

import typer

from ...errors import BadInputError, NotFoundError
from ...model.duration import format_duration
from ...model.manifest import DEFAULT_DEPLOYMENT, Publication
from ...model.text import listed, moment
from ...model.views import CopyView, DeploymentView
from ..options import AsJson, OneApp, OneCopy


def deployments(
    app: OneApp = None,
    deployment: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this deployment.")
    ] = None,
    manifest: Annotated[
        str | None, typer.Option(metavar="ID", help="List the stacks of one past manifest.")
    ] = None,
    transfer: Annotated[
        str | None, typer.Option(metavar="ROLE_ARN", help="Make this role the owner.")
    ] = None,
    copy: OneCopy = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Include retired ones that still have stacks.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List deployments, with their owners and ages. With --app, also their copies and history."""
    from ..connect import open_hub
    from ..terminal import say

    if copy and not transfer:
        raise BadInputError("--copy says which copy to give away, so it needs --transfer")
    if transfer or manifest:
        if app is None or (transfer and manifest):
            raise BadInputError("give --app, and only one of --transfer and --manifest")
        if transfer:
            _transfer(app, deployment or DEFAULT_DEPLOYMENT, transfer, copy, as_json)
        elif manifest:
            _show_manifest(app, deployment or DEFAULT_DEPLOYMENT, manifest, as_json)
        return
    hub = open_hub()
    views = [
        v for v in hub.deployments(app, retired=everything) if deployment in (None, v.deployment)
    ]
    if deployment and not views and not everything:  # Whoever names it wants it, retired or not.
        views = [v for v in hub.deployments(app, retired=True) if v.deployment == deployment]
    if as_json:
        _print_json(views)
    elif views:
        _show(views, in_full=app is not None)
    elif app or deployment:
        say(
            "No such deployment is in force. `cdk-janitor deployments` lists those that are, "
            "and `cdk-janitor audit --app APP` shows what has ended."
        )
    else:
        say("No deployment is in force. Start with `cdk-janitor deploy` or `publish`.")


def _transfer(app: str, deployment: str, owner: str, copy: int | None, as_json: bool) -> None:
    from ...jobs.publish import transfer
    from ..connect import open_janitor
    from ..terminal import print_json, say

    janitor = open_janitor()
    new_owner = transfer(janitor, app, deployment, owner, janitor.cloud.caller_arn, copy)
    if as_json:
        print_json({"app_id": app, "deployment": deployment, "owner": new_owner})
    else:
        say(f"{f'Copy {copy} of ' if copy else ''}{app}/{deployment} now belongs to {new_owner}.")


def _show_manifest(app: str, deployment: str, publication_id: str, as_json: bool) -> None:
    from ...deployments.store import load_manifest
    from ..as_json import key_json, publication_json
    from ..connect import open_janitor
    from ..terminal import print_json, print_table

    table = open_janitor().tolerant().table
    found = load_manifest(table, app, deployment, publication_id)
    if found is None:
        raise NotFoundError(
            f"{app}/{deployment} has no manifest {publication_id}: "
            "`cdk-janitor deployments --app APP` lists the latest"
        )
    keys = sorted(stack.key for stack in found.stacks)
    if as_json:
        print_json(publication_json(found.publication) | {"stacks": [key_json(k) for k in keys]})
    else:
        print_table(["Account", "Region", "Stack"], keys)


def _print_json(views: Sequence[DeploymentView]) -> None:
    from ..as_json import copy_json, key_json, publication_json, time_json
    from ..terminal import print_json

    entries = [
        {
            "app_id": view.app_id,
            "deployment": view.deployment,
            "owner": view.owner,
            "declared": view.declared,
            "pending": view.pending,
            "silent": view.silent,
            "expires_at": time_json(view.expires_at),
            "history": [publication_json(publication) for publication in view.history],
            "declares": [key_json(key) for key in view.declares],
            "copies": [copy_json(copy) for copy in view.copies],
        }
        for view in views
    ]
    print_json({"deployments": entries})


def _show(views: Sequence[DeploymentView], *, in_full: bool) -> None:
    from ..receipts import retire_command
    from ..show import heading
    from ..terminal import print_table, say

    print_table(["App", "Deployment", "Stacks", "Published", "Owner", "Notes"], map(_row, views))
    for view in views if in_full else ():
        heading(f"{view.app_id}/{view.deployment}")
        if len(view.copies) > 1:
            print_table(
                ["Copy", "Stacks", "Published", "Owner", "Notes", "Only in this copy"],
                _copy_rows(view.copies),
            )
            say()
        print_table(
            ["Manifest", "Published", "Kind", "Stacks", "Copy", "Commit", "Publisher"],
            map(_history_row, view.history),
        )
    if quiet := [(view, copy) for view in views for copy in _quiet_beside_others(view)]:
        say("\nA quiet copy keeps its stacks until it is retired. For each that has ended:")
        for view, copy in quiet:
            say(f"  {retire_command(view.app_id, view.deployment, copy.number)}")


def _row(view: DeploymentView) -> list[str]:
    quiet = len(_quiet_beside_others(view))
    notes = _notes(
        view.expires_at,
        "retired" if not view.declared else "",
        "silent" if view.silent else "",
        f"{len(view.copies):,} copies" if len(view.copies) > 1 else "",
        f"{quiet:,} quiet" if quiet else "",
        f"{view.pending} pending" if view.pending else "",
    )
    age = _age(view.history[0].published_at)
    return [view.app_id, view.deployment, f"{view.declared:,}", age, view.owner, notes]


def _copy_rows(copies: Sequence[CopyView]) -> Iterator[list[str]]:
    holders = Counter(key for copy in copies for key in copy.stacks)
    for copy in copies:
        notes = _notes(copy.expires_at, "quiet" if copy.quiet else "")
        only = listed((key for key in copy.stacks if holders[key] == 1), 3)
        age = _age(copy.published_at)
        yield [str(copy.number), f"{copy.declared:,}", age, copy.owner, notes, only]


def _history_row(publication: Publication) -> list[str]:
    return [
        publication.id,
        moment(publication.published_at),
        publication.kind,
        f"{publication.stack_count:,}",
        str(publication.copy or ""),
        (publication.commit or "")[:12] + (" and changes" if publication.uncommitted else ""),
        publication.publisher,
    ]


def _quiet_beside_others(view: DeploymentView) -> list[CopyView]:
    return [copy for copy in view.copies if copy.quiet and len(view.copies) > 1]


def _notes(expires_at: datetime | None, *notes: str) -> str:
    return ", ".join(filter(None, [*notes, f"expires {moment(expires_at)}" if expires_at else ""]))


def _age(time: datetime) -> str:
    return f"{format_duration(datetime.now(UTC) - time)} ago"
