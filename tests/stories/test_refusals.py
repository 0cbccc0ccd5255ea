"""A deletion that AWS refuses takes nothing from the day's limits."""

import pytest


def refusing(org, code="AccessDenied"):
    def is_refused(call):
        return call.stack().name.startswith("Bad")

    return org.gateway.failing("cloudformation:DeleteStack", code, when=is_refused)


def gone(org):
    return sum(state == "deleted" for state in org.cases().values())


@pytest.mark.parametrize("limit", ["deletions_per_day", "deletions_per_app_per_day"])
def test_refusals_hold_back_no_other_stack_and_the_limit_holds_for_those_that_start(org, limit):
    org.policy(limits={limit: 2})
    org.orphan("Bad1 Bad2 Bad3 Bad4 Bad5 Good1 Good2 Good3")
    with refusing(org):
        org.sweep(3)
        assert gone(org) == 2
        assert "the limit of 2 a day" in org.case("Good3").waiting_for
        org.wait(days=1)
        org.sweep(2)
        assert gone(org) == 3


def test_a_refused_deletion_counts_when_it_is_retried_on_the_same_day(org):
    org.policy(limits={"deletions_per_day": 1})
    org.orphan("Bad Good")
    with refusing(org):
        org.sweep(2)
    org.retry("Bad")
    org.sweep(2)
    assert org.cases() == {"Bad": "failed", "Good": "deleted"}
    org.wait(days=1)
    org.sweep()
    assert gone(org) == 2


def test_a_request_that_may_have_arrived_stays_counted(org):
    org.policy(limits={"deletions_per_day": 1})
    org.orphan("Bad Good")
    with refusing(org, "InternalFailure"):
        org.sweep(3)
    assert "Good" not in org.deleted
