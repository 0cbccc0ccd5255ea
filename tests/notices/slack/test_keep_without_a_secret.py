"""A Keep that is not yet applied holds a deletion, even in a process that cannot reach Slack."""

from datetime import timedelta

import pytest

from chalicelib.jobs.follow import advance_until_settled


@pytest.mark.parametrize(("pressed", "deleted"), [(True, []), (False, ["Old"])])
def test_a_process_with_no_secret_heeds_a_click_that_it_cannot_apply(org, pressed, deleted):
    org.ask(approvals=0)
    org.orphan("Old")
    org.sweep()
    org.wait(days=8)
    if pressed:
        org.press("keep-30")
    org.secret = None
    advance_until_settled(org.janitor(), timedelta(0))
    assert (org.case("Old").keep, org.deleted) == (None, deleted)
