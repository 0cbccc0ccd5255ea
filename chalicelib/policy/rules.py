"""Which rule applies to an orphan, and what it asks."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from ..deployments.classify import Standing
from ..model.case import Terms
from ..model.finding import Code
from ..model.organization import Account
from ..model.stack import Stack
from .schema import Match, Policy, Rule, SlackRoute


def rule_for(policy: Policy, account: Account, stack: Stack, standing: Standing) -> Rule | None:
    return next((r for r in policy.rules if _fits(r.match, account, stack, standing)), None)


def terms_of(rule: Rule | None, stack: Stack) -> Terms:
    if rule is None:
        return Terms()
    route = _route(rule, stack)
    return Terms(
        rule=rule.name,
        rule_digest=rule.digest,
        action=rule.action,
        quarantine=rule.quarantine,
        approvals=rule.approvals,
        accept=tuple(map(Code, rule.accept)),
        suspend=rule.suspend,
        channel=route.channel if route else None,
        approvers=route.approvers if route else (),
    )


def matches_any(value: str | None, patterns: Iterable[str]) -> bool:
    return value is not None and any(fnmatchcase(value, pattern) for pattern in patterns)


def _fits(match: Match, account: Account, stack: Stack, standing: Standing) -> bool:
    conditions = [
        (match.accounts, [account.id]),
        (match.ous, account.ous),
        (match.regions, [stack.region]),
        (match.apps, [standing.app_id]),
        (match.deployments, [standing.deployment]),
        *((patterns, [stack.tags.get(tag)]) for tag, patterns in match.tags.items()),
    ]
    return all(
        any(matches_any(value, patterns) for value in values)
        for patterns, values in conditions
        if patterns
    )


def _route(rule: Rule, stack: Stack) -> SlackRoute | None:
    by_tag = rule.slack.by_tag if rule.slack else {}
    tagged = (routes.get(stack.tags.get(tag, "")) for tag, routes in by_tag.items())
    return next(filter(None, tagged), rule.slack)
