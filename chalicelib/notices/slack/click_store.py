"""Clicks that Slack has been told we have, and that are yet to be applied.

They are plain JSON: Slack allows three seconds for a cold start, and pydantic is slow to load.
"""

import json
from dataclasses import asdict
from datetime import datetime

from ...table.retry import retrying
from ...table.rows import ANY, Delete, Key, Put, Table
from .cards import Click

_CLICKS = "CLICK"
# Rewritten with every Keep click, so that a deletion can be conditional on there having been none.
LAST_KEEP = Key("CLICK#KEEP", "last")


def save_click(table: Table, click: Click) -> None:
    body = json.dumps(asdict(click), default=datetime.isoformat).encode()
    marker = [Put(LAST_KEEP, b"", ANY)] if click.keeps else []
    retrying(lambda: table.commit([Put(Key(_CLICKS, click.id), body, ANY), *marker]))


def waiting_clicks(table: Table) -> list[Click]:
    """Oldest first."""
    from ...table.documents import value_in  # noqa: PLC0415 (storing a click must not load it)

    clicks = (value_in(row, Click, row.body) for row in table.query(_CLICKS))
    return sorted(clicks, key=lambda click: click.at)


def dealt_with(click: Click) -> Delete:
    return Delete(Key(_CLICKS, click.id), click.etag)
