"""Which places the janitor does not look at, and which it knows to hold no stack."""

from ..model.organization import Account, Coverage, Gap, GapKind
from ..model.stack import Place
from ..policy.schema import Policy

# How a region that is not enabled answers. Credentials that have gone bad get the same.
_NOT_ENABLED = "InvalidClientTokenId"


def why_unlisted(place: Place, account: Account | None, policy: Policy) -> Gap | None:
    if account is None:
        return Gap(place.account, None, "it is not in the organization", GapKind.CLOSED)
    if not account.is_active:
        return closed_gap(account)
    if policy.excludes(account):
        return left_out_gap(account.id, None)
    return None if policy.includes_region(place.region) else left_out_gap(*place)


def is_disabled(place: Place, gap: Gap, known: Coverage | None) -> bool:
    """Whether a listing failed only because its region is not enabled, as the last scan agrees."""
    return (
        gap.error_code == _NOT_ENABLED
        and known is not None
        and place.region not in known.stacks_by_region
        and not any(recorded.covers(place) for recorded in known.gaps)
    )


def closed_gap(account: Account) -> Gap:
    state = account.state.lower().replace("_", " ")
    return Gap(account.id, None, f"the account is {state}", GapKind.CLOSED)


def left_out_gap(account: str, region: str | None) -> Gap:
    return Gap(account, region, "the policy leaves it out", GapKind.LEFT_OUT)


def unscanned_gap(place: Place, policy: Policy) -> Gap:
    """Why a scan that had no failure there did not list a region."""
    if not policy.includes_region(place.region):
        return left_out_gap(*place)
    return Gap(*place, "the region is disabled in this account", GapKind.CLOSED)
