"""`cannot-delete`: the deletion would be refused, or would stop halfway."""

from collections.abc import Iterator, Sequence

from ...model.finding import Code, Finding, finding
from ...model.forecast import Obstacle, Probed
from ...model.text import listed
from ...references.index import Dependent
from ...references.names import things_of
from ...resources import types
from ...resources.arns import thing_named
from ...resources.forecast import Forecast
from .dependents import consumers


def cannot_delete(forecast: Forecast, probed: Probed) -> Iterator[Finding]:
    if problem := _service_role_problem(forecast, probed):
        yield finding(Code.CANNOT_DELETE, problem, ["service role"])
    if stranded := [path for path, arn in forecast.providers.items() if arn in probed.missing]:
        yield finding(
            Code.CANNOT_DELETE,
            f"The provider of the custom resource {listed(stranded)} no longer exists. "
            "Restore it, or waive this and use `retry --retain` once the deletion has failed.",
            stranded,
        )
    if full := [part for part in forecast.needing_to_be_empty if part.path in probed.filled]:
        yield finding(
            Code.CANNOT_DELETE,
            f"CloudFormation cannot delete {listed(full)}: not empty, and nothing in the stack "
            "empties it. Empty it yourself, old versions too, or give it DeletionPolicy Retain.",
            (part.path for part in full),
        )


def obstructed(
    forecast: Forecast, probed: Probed, dependents: Sequence[Dependent]
) -> Iterator[Finding]:
    # Leaving consumers go first and take what they made. The rest shows once they have gone.
    if consumers(dependents):
        return
    held = [(p, found) for p in forecast.going if (found := probed.obstacles.get(p.path))]
    if held:
        causes = (f"{part} has {_described(found)}" for part, found in held)
        yield finding(
            Code.CANNOT_DELETE,
            f"The deletion would stop halfway, at what it does not remove: {listed(causes)}. "
            "Remove that, or give the resource DeletionPolicy Retain.",
            (f"{part.path} {each.noun}" for part, found in held for each in found),
        )


def _described(obstacles: Sequence[Obstacle]) -> str:
    return ", ".join(f"the {noun} {name}" for noun, name in obstacles)


def _service_role_problem(forecast: Forecast, probed: Probed) -> str | None:
    root = forecast.tree.root
    if root.role_arn is None:
        if all(part.type == types.METADATA for part in forecast.going):
            return None
        return (
            "The stack has no service role, and the janitor has no rights of its own to delete "
            "resources. Deploy it once with --role-arn, or delete it by hand."
        )
    if root.role_arn in probed.missing:
        return (
            f"The stack's service role {root.role_arn} no longer exists, or no longer trusts "
            "CloudFormation. Create it again (`cdk bootstrap` does, for CDK's own) or restore its "
            "trust policy, or delete the stack by hand with --role-arn."
        )
    role = thing_named(types.ROLE, root.role_arn, root)
    if own := [part for part in forecast.going if role in things_of(part)]:
        return (
            f"The stack's service role is its own resource {listed(own)}, so the deletion would "
            "lose its rights halfway. Delete the stack by hand with another --role-arn."
        )
    return None
