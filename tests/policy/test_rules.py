"""Which rule applies to an orphan, and what it asks."""

from datetime import timedelta

import pytest

from chalicelib.deployments.classify import Declarations
from chalicelib.model.case import Action, Terms
from chalicelib.model.finding import Code
from chalicelib.model.organization import Account
from chalicelib.model.stack import APP_ID_TAG
from chalicelib.policy.rules import rule_for, terms_of
from chalicelib.policy.schema import Policy, Rule
from tests.support.values import ACCOUNT, REGION, ledger_after, stack

ORPHAN = stack("B", tags={APP_ID_TAG: "shop", "team": "payments"})
STANDING = Declarations(ACCOUNT, [ledger_after("A B", "A", deployment="pr-1")]).classify(ORPHAN)
HOME = Account(ACCOUNT, ous=("r-root", "ou-root-prod"))
FITS = {
    "accounts": ["222222222222", ACCOUNT],
    "ous": ["ou-root-prod"],
    "regions": [REGION],
    "apps": ["sh*"],
    "deployments": ["pr-*"],
    "tags": {"team": "pay*"},
}


def matched(*matches):
    rules = [{"name": str(n), "action": "delete", "match": m} for n, m in enumerate(matches)]
    rule = rule_for(Policy(rules=rules), HOME, ORPHAN, STANDING)
    return rule and rule.name


@pytest.mark.parametrize(
    "misfit",
    [
        {"accounts": ["222222222222"]},
        {"ous": ["ou-root-dev"]},
        {"regions": ["eu-west-1"]},
        {"apps": ["Shop"]},
        {"deployments": ["prod"]},
        {"tags": {"team": "search"}},
        {"tags": {"absent": "*"}},
    ],
    ids=str,
)
def test_every_key_of_a_match_must_fit_and_the_first_rule_that_does_wins(misfit):
    assert matched(FITS | misfit) is None
    assert matched(FITS | misfit, FITS, {}) == "1"


@pytest.mark.parametrize(
    ("team", "channel", "approver"), [("payments", "C2", "U2"), ("x", "C1", "U1")]
)
def test_the_terms_are_the_rules_with_the_route_that_the_tags_choose(team, channel, approver):
    by_tag = {"absent": {"x": {"channel": "C3", "approvers": "U3"}}}
    by_tag["team"] = {team: {"channel": "C2", "approvers": "U2"}}
    slack = {"channel": "C1", "approvers": "U1", "by_tag": by_tag}
    asks = {"quarantine": "2d", "approvals": 2, "accept": ["log-loss"], "suspend": True}
    rule = Rule(name="r", action="quarantine", slack=slack, **asks)
    assert terms_of(rule, ORPHAN.tags) == Terms(
        rule="r",
        action=Action.QUARANTINE,
        quarantine=timedelta(days=2),
        approvals=2,
        accept=(Code.LOG_LOSS,),
        suspend=True,
        channel=channel,
        approvers=(approver,),
    )


def test_without_a_rule_a_case_is_only_reported_and_without_slack_it_has_no_channel():
    assert terms_of(None, {}).action is Action.REPORT
    terms = terms_of(Rule(name="r", action="delete"), {})
    assert (terms.channel, terms.approvers) == (None, ())
