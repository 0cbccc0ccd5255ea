"""Which hub the table serves."""

from ..model.home import Nameplate
from .documents import Documents
from .rows import Key, Table

_KEY = Key("HUB", "nameplate")
_NAMEPLATES = Documents(Nameplate)


def load_nameplate(table: Table) -> Nameplate | None:
    return _NAMEPLATES.get(table, _KEY)


def save_nameplate(table: Table, nameplate: Nameplate) -> None:
    table.commit([_NAMEPLATES.overwrite(_KEY, nameplate)])
