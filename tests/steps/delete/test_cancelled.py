"""A deletion that CloudFormation cancels is not tried again on the strength of an old waiver."""

from chalicelib.model.case import Decision, State, Waiver
from chalicelib.model.finding import Code
from chalicelib.steps.delete.attempts import follow
from tests.support.cases import NOW, attempt, due
from tests.support.values import stack


def test_a_waiver_lasts_while_the_deletion_runs_and_ends_with_its_cancellation():
    waivers = (Waiver(Code.IN_USE, Decision("ann", NOW), ("in-use:Api",)),)
    case = due(state=State.DELETING, attempt=attempt(), waivers=waivers)
    running = stack("B", status="DELETE_IN_PROGRESS")
    cancelled = stack("B", status_reason="Delete canceled. Its export is in use.")
    assert follow(case, running, (), "run", NOW).waivers == waivers
    assert follow(case, cancelled, (), "run", NOW).waivers == ()
