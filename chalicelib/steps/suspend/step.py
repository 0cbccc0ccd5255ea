"""Switching off, as a step before the deletion."""

from ...janitor import Janitor
from ...model.case import Case
from ..taking import Taker
from .switch_off import has_nothing_to_do, switch_off
from .switcher import SUSPEND_ROLE, Switcher


def _sign_in(janitor: Janitor, case: Case) -> Switcher:
    switcher = Switcher(janitor.cloud, case.key.place)
    switcher.sign_in()
    return switcher


TAKER = Taker(SUSPEND_ROLE, _sign_in, switch_off, passes=has_nothing_to_do)
