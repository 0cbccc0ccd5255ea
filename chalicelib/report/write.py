"""From the table to a file."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..cases.history import newest_first
from ..janitor import Janitor
from ..jobs.report import Snapshot, take_snapshot
from .output import check_output, write_whole
from .page import render_page
from .sheets import cases_csv

FORMATS = (".html", ".csv")


def write_report(janitor: Janitor, path: Path) -> Snapshot:
    """Write the format that the file's ending names, and return what the report was made from."""
    ending = check_output(path, FORMATS)
    with _collector_paused():
        snapshot = take_snapshot(janitor)
        if ending == ".html":
            write_whole(path, [render_page(snapshot)])
    if ending == ".csv":
        write_whole(path, cases_csv(snapshot, newest_first(janitor.table)))
    return snapshot


@contextmanager
def _collector_paused() -> Iterator[None]:
    """All that is read stays alive, and searching it for garbage took 40% of a large report."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
