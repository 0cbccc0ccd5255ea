"""Only a user that is set to be deleted may order an orphan's deletion instead of blocking it."""

import pytest

from chalicelib.deployments.classify import Declarations
from chalicelib.judge.leaving import is_leaving
from chalicelib.model.case import Decision, Keep
from chalicelib.model.finding import Code, finding
from chalicelib.model.organization import Account
from chalicelib.policy.schema import Policy
from tests.support.cases import IN_USE, NOW, due
from tests.support.values import ACCOUNT, ledger_after, stack

MEMBER = Account(ACCOUNT)
DECLARED = Declarations(ACCOUNT, [ledger_after("A B", "A")])
DELETES = {"name": "all", "action": "delete", "quarantine": "1d"}


def leaves(name="B", case=None, account=MEMBER, rules=(DELETES,), **sections):
    user = stack(name)
    policy = Policy(rules=list(rules), **sections)
    return is_leaving(user, DECLARED.classify(user), case, account, policy)


@pytest.mark.parametrize("case", [None, due(), due(findings=(IN_USE,))])
def test_a_dropped_stack_that_a_rule_deletes_is_leaving(case):
    assert leaves(case=case)


@pytest.mark.parametrize(
    "but",
    [
        {"name": "A"},
        {"name": "NeverDeclared"},
        {"case": due(keep=Keep(NOW, Decision("ann", NOW)))},
        {"case": due(findings=(finding(Code.PROTECTED, ""),))},
        {"account": None},
        {"account": Account(ACCOUNT, state="SUSPENDED")},
        {"rules": []},
        {"rules": [DELETES | {"action": "quarantine"}]},
        {"regions": ["eu-west-1"]},
        {"exclude": {"accounts": [ACCOUNT]}},
    ],
)
def test_each_of_these_alone_makes_it_stay(but):
    assert not leaves(**but)
