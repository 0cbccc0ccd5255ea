"""Whether a stack that uses an orphan is itself on its way out."""

from ..deployments.classify import Standing
from ..model.case import Action, Case
from ..model.finding import Code
from ..model.organization import Account
from ..model.stack import Stack
from ..policy.rules import rule_for
from ..policy.schema import Policy
from ..scan.places import why_unlisted


def is_leaving(
    stack: Stack, standing: Standing, case: Case | None, account: Account | None, policy: Policy
) -> bool:
    """Whether a root stack is an orphan that is set to be deleted in its turn."""
    if account is None or why_unlisted(stack.place, account, policy):
        return False
    if not standing.is_orphan or standing.is_never_declared:
        return False
    if case and (case.keep or any(block.code is Code.PROTECTED for block in case.blocks)):
        return False
    rule = rule_for(policy, account, stack, standing)
    return rule is not None and rule.action is Action.DELETE
