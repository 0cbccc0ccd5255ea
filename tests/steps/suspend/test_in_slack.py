"""Owners hear before their stack is switched off, and their card says what was."""

import pytest

from chalicelib.demo.slack import FakeSlack
from tests.support.compute import Compute, one_of_each
from tests.support.slack import OWNERS, SlackOrg

pytestmark = pytest.mark.usefixtures("each_way")


def test_the_notice_comes_first_and_the_card_lists_what_is_off(gateway):
    with FakeSlack(channels={OWNERS}).serving() as slack:
        org = SlackOrg(gateway, slack)
        compute, secret = Compute(org.world), org.secret
        org.ask(suspend=True)
        org.create("Old", **one_of_each())
        org.orphan("Old")
        org.secret = None
        org.sweep(2)
        assert compute.changes == []

        org.secret = secret
        org.sweep(2)
        assert compute.is_off
        assert "Switched off" in str(org.card)
        assert "Nightly (rule)" in str(org.card)


def test_a_rule_that_only_suspends_asks_for_its_approval_on_the_card(gateway):
    with FakeSlack(channels={OWNERS}).serving() as slack:
        org = SlackOrg(gateway, slack)
        compute = Compute(org.world)
        org.ask(action="quarantine", suspend=True)
        org.create("Old", **one_of_each())
        org.orphan("Old")
        org.update("Old")
        org.sweep(2)
        assert compute.changes == []
        card = str(org.card)
        assert "*Needs an approval* before it is switched off" in card
        assert "Approve suspending Old" in card
        assert "Earliest deletion" not in card
        org.wait(days=3)
        org.work()
        assert "a decision on Old" in str(org.replies)

        org.click("approve")
        org.sweep()
        assert compute.is_off
        org.wait(days=8)
        org.sweep()
        assert (org.deleted, len(org.replies)) == ([], 1)
