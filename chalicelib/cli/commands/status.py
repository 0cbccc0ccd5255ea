"""`status`."""

from ..options import AsJson


def status(as_json: AsJson = False) -> None:
    """Show how the janitor is doing, and the next missing set-up step."""
    from ...jobs.status import read_status
    from ..connect import open_janitor
    from ..status_view import show_status, status_json
    from ..terminal import print_json

    janitor = open_janitor().tolerant()
    found = read_status(janitor)
    if as_json:
        print_json(status_json(found))
    else:
        show_status(found, janitor.now())
