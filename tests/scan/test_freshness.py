"""Which reads count as fresh enough to act on."""

from dataclasses import replace

import pytest

from chalicelib.model.organization import Account, Coverage, Gap, GapKind, Roster
from chalicelib.policy.schema import Policy
from chalicelib.references.index import INDEX_VERSION
from chalicelib.scan.freshness import is_fresh, is_sweeping, last_read, oldest_read
from tests.support.values import minute

A, B, CLOSED, LEFT_OUT = (str(digit) * 12 for digit in range(1, 5))
POLICY = Policy.model_validate({"exclude": {"accounts": [LEFT_OUT]}})
ROSTER = Roster(
    listed_at=minute(10),
    accounts=(Account(A), Account(B), Account(CLOSED, state="SUSPENDED"), Account(LEFT_OUT)),
)


def read(at, account=A, **fields):
    usual = {"stacks_by_region": {}, "index_version": INDEX_VERSION}
    return Coverage(account=account, seen_at=at and minute(at), **usual | fields)


def reads(**minutes):
    return {
        account: read(at, account) for account, at in zip((A, B), minutes.values(), strict=False)
    }


def test_a_read_is_fresh_for_under_thirty_minutes():
    assert [is_fresh(at, minute(30)) for at in (minute(1), minute(0), None)] == [True, False, False]


@pytest.mark.parametrize(
    ("fields", "regions", "counts"),
    [
        ({"gaps": (Gap(A, None, "it was tried, and failed"),)}, [], True),
        ({"gaps": (Gap(A, None, "", GapKind.LEFT_OUT),)}, [], False),
        ({"gaps": (Gap(A, None, "", GapKind.CLOSED),)}, [], False),
        ({"index_version": INDEX_VERSION - 1}, [], False),
        ({"only_regions": ("us-east-1", "eu-west-1")}, ["us-east-1"], True),
        ({"only_regions": ("us-east-1",)}, ["us-east-1", "eu-west-1"], False),
        ({"only_regions": ("us-east-1",)}, [], False),
    ],
)
def test_a_read_counts_unless_it_passed_over_what_is_wanted_now(fields, regions, counts):
    policy = Policy.model_validate({"regions": regions} if regions else {})
    assert last_read(read(5, **fields), policy) == (minute(5) if counts else None)


@pytest.mark.parametrize(
    ("coverage", "oldest"),
    [
        (reads(a=12, b=5), 5),
        (reads(a=12, b=11), 10),
        (reads(a=12), None),
        (reads(a=1, b=None), None),
    ],
)
def test_the_oldest_read_takes_in_the_list_and_every_wanted_account(coverage, oldest):
    assert oldest_read(ROSTER, coverage, POLICY) == (oldest and minute(oldest))
    assert oldest_read(None, coverage, POLICY) is None


EARLY = replace(ROSTER, swept_at=minute(-300))


@pytest.mark.parametrize(
    ("roster", "coverage", "asked", "now", "sweeping"),
    [
        pytest.param(None, {}, None, 12, False, id="nothing has begun"),
        pytest.param(None, {}, 11, 12, True, id="the first was asked for"),
        pytest.param(ROSTER, reads(a=10, b=10), 11, 12, True, id="another was asked for"),
        pytest.param(ROSTER, reads(a=10, b=10), 10, 12, False, id="that one has finished"),
        pytest.param(ROSTER, reads(a=10, b=10), 11, 41, False, id="the request was lost"),
        pytest.param(ROSTER, reads(a=10, b=9), None, 12, True, id="an account is still to come"),
        pytest.param(ROSTER, reads(a=10, b=None), None, 12, True, id="or is half read"),
        pytest.param(ROSTER, reads(a=10, b=9), 8, 12, True, id="a full sweep reads them all"),
        pytest.param(EARLY, reads(a=10, b=9), 8, 12, False, id="an early one passes over some"),
        pytest.param(ROSTER, reads(a=10, b=9), None, 40, False, id="its job was lost"),
    ],
)
def test_whether_a_sweep_is_under_way(roster, coverage, asked, now, sweeping):
    assert is_sweeping(roster, coverage, POLICY, asked and minute(asked), minute(now)) is sweeping
