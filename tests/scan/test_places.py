"""Which places are not looked at, and which are known to hold no stack."""

from dataclasses import replace

import pytest

from chalicelib.model.organization import Account, Coverage, Gap, GapKind
from chalicelib.model.stack import Place
from chalicelib.policy.schema import Policy
from chalicelib.scan.places import is_disabled, why_unlisted
from tests.support.values import ACCOUNT, REGION

PLACE, MEMBER = Place(ACCOUNT, REGION), Account(ACCOUNT)
REFUSED = Gap(*PLACE, "any words", error_code="InvalidClientTokenId")
SCANNED = Coverage(account=ACCOUNT, seen_at=None, stacks_by_region={"eu-west-1": 1})


@pytest.mark.parametrize(
    ("account", "policy", "unlisted"),
    [
        (MEMBER, {}, None),
        (MEMBER, {"regions": [REGION]}, None),
        (None, {}, (GapKind.CLOSED, ACCOUNT)),
        (replace(MEMBER, state="SUSPENDED"), {}, (GapKind.CLOSED, ACCOUNT)),
        (MEMBER, {"exclude": {"accounts": [ACCOUNT]}}, (GapKind.LEFT_OUT, ACCOUNT)),
        (MEMBER, {"regions": ["eu-west-1"]}, (GapKind.LEFT_OUT, f"{ACCOUNT}/{REGION}")),
    ],
)
def test_why_a_place_is_not_listed(account, policy, unlisted):
    gap = why_unlisted(PLACE, account, Policy(**policy))
    assert (gap and (gap.kind, gap.where)) == unlisted


@pytest.mark.parametrize(
    ("gap", "known", "disabled"),
    [
        (REFUSED, SCANNED, True),
        (REFUSED, replace(SCANNED, gaps=(Gap(ACCOUNT, "eu-west-2", ""),)), True),
        (Gap(*PLACE, "InvalidClientTokenId", error_code="Throttling"), SCANNED, False),
        (REFUSED, None, False),
        (REFUSED, replace(SCANNED, stacks_by_region={REGION: 0}), False),
        (REFUSED, replace(SCANNED, gaps=(Gap(*PLACE, ""),)), False),
        (REFUSED, replace(SCANNED, gaps=(Gap(ACCOUNT, None, ""),)), False),
    ],
)
def test_a_region_is_disabled_only_if_the_last_scan_agrees(gap, known, disabled):
    assert is_disabled(PLACE, gap, known) is disabled
