"""A case that is due for deletion, for tests of pure decisions to vary."""

from dataclasses import replace
from datetime import timedelta

from chalicelib.model.case import Action, Approval, Attempt, Case, State, Terms
from chalicelib.model.finding import Code, finding
from tests.support.values import minute, stack

NOW = minute(100)
TERMS = Terms(rule="all", action=Action.DELETE, quarantine=timedelta(minutes=60), approvals=0)
# The rule that gives those terms.
RULE = {
    "name": "all",
    "action": "delete",
    "quarantine": "1h",
    "approvals": 0,
    "publishers": "arn:aws:iam::*:*",
}
DATA_LOSS = finding(Code.DATA_LOSS, "Orders would go.", ["Orders"])
IN_USE = finding(Code.IN_USE, "Api uses it.", ["Api"])
ANNS = Approval("ann", minute(50), ("data-loss:Orders",))


def due(terms=None, **fields):
    """Terms are given as their differences from TERMS."""
    usual = {
        "stack_id": stack("B").id,
        "opened_at": minute(0),
        "state": State.QUARANTINED,
        "app_id": "shop",
        "stack_changed": stack("B").changed,
        "clock_started_at": minute(0),
        "barred_run": "opener",
    }
    return Case(terms=replace(TERMS, **terms or {}), **usual | fields)


def attempt(**fields):
    return Attempt(**{"token": "t", "started_at": NOW, "sent": True} | fields)


def last_event(case):
    event = case.history[-1]
    return event.at, event.action, event.actor, event.detail
