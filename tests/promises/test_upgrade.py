"""What people decided under format 1, and the clocks that ran, each still hold after an upgrade."""

from datetime import UTC, datetime, timedelta

import pytest

from chalicelib.aws.cloud import Cloud
from chalicelib.aws.gateway import BotoGateway
from chalicelib.cases.brake_store import load_brakes
from chalicelib.notices.slack.client import Slack
from chalicelib.policy.store import load_controls
from chalicelib.table.schema import FORMAT
from tests.promises.dump import load_dump, told_story
from tests.support.org import OPERATOR
from tests.support.service import Service

# When the dump's quarantines of a week began, and its keep of thirty days.
BEGAN = datetime(2027, 1, 4, 10, 0, 30, tzinfo=UTC)
WEEK, HOUR = timedelta(days=7), timedelta(hours=1)


@pytest.fixture(params=["cli", "lambda"])
def org(request, dynamo, monkeypatch):
    """The dump's organization. `run_at` sweeps it, in one process or through the handlers."""
    aws = Cloud(BotoGateway()).call
    for item in load_dump(1):
        aws("dynamodb:PutItem", TableName=dynamo.name, Item=item)
    with told_story() as org:
        org.table = dynamo
        service = Service(org, monkeypatch)
        service.slack = org.janitor().messenger(Slack)
        before = len(org.deleted)

        def run_at(time):
            """Returns the stacks whose deletion has been asked for since the upgrade."""
            org.clock.now = max(time, org.clock.now)
            if request.param == "cli":
                org.sweep(2)
            else:
                for _ in range(2):  # After a leap in time, the first only finds the scans stale.
                    service.sweep()
                service.tick(4)
            return org.deleted[before:]

        org.run_at = run_at
        yield org


def test_a_clock_runs_on_and_an_approval_still_counts(org):
    assert {"Api", "Db"}.isdisjoint(org.run_at(BEGAN + WEEK - HOUR))
    case = org.case("Db")
    assert (case.quarantine_ends, [a.by for a in case.approvals]) == (BEGAN + WEEK, [OPERATOR])
    assert [name for name in org.run_at(BEGAN + WEEK) if name in ("Api", "Db")] == ["Api", "Db"]


def test_a_keep_holds_until_its_end(org):
    until = BEGAN + timedelta(days=30)
    assert "Kept" not in org.run_at(until - HOUR)
    assert (org.case("Kept").keep.until, org.case("Kept").keep.decision.by) == (until, OPERATOR)
    assert "Kept" in org.run_at(until)


def test_a_pause_holds_until_it_is_lifted(org):
    assert "Paused" not in org.run_at(BEGAN + HOUR)
    assert [pause.decision.reason for pause in org.resume("docs")] == ["incident"]
    assert "Paused" in org.run_at(BEGAN + HOUR)


def test_a_suspension_stays_and_is_undone_from_its_journal(org):
    since = org.case("Off").suspended_at
    org.run_at(BEGAN + HOUR)
    assert (org.compute.is_off, org.case("Off").suspended_at) == (True, since)
    org.keep("Off")
    org.run_at(BEGAN + HOUR)
    assert (org.compute.is_off, org.case("Off").switched_off) == (False, ())


def test_a_card_is_not_posted_again_and_the_click_on_it_counts(org):
    (card,) = org.slack.cards
    org.run_at(BEGAN + HOUR)
    assert org.case("Clicked").keep.decision.by.startswith("slack:U0ANA")
    assert [each.ts for each in org.slack.cards] == [card.ts]
    assert "kept" in org.card.words.lower()


def test_the_days_deletions_still_count_against_its_limit(org):
    assert load_brakes(org.table, BEGAN).used["all"] == 2
    org.policy({"match": {"apps": ["docs"]}}, limits={"deletions_per_day": 2})
    org.resume("docs")
    assert org.run_at(BEGAN + HOUR) == []
    assert org.run_at(BEGAN + timedelta(days=1)) == ["Paused"]


def test_the_policy_is_the_one_that_was_applied_and_restarts_no_case(org):
    org.run_at(BEGAN + HOUR)
    rules = [rule.name for rule in load_controls(org.table).policy.rules]
    assert rules == ["asks", "suspends", "slow", "all"]
    assert [org.case(name).terms.rule for name in ("Clicked", "Off", "Db", "Paused")] == rules
    assert "restarted" not in {entry.action for entry in org.audit()}


def test_a_table_that_is_half_migrated_works(org):
    org.publish("jobs-beside-Off Off", "jobs")
    org.approve("Db", by=OPERATOR.replace("operator/one", "lead/two"))
    for partition in ("DEPLOYMENT", "CASE"):
        assert {row.format for row in org.table.query(partition)} == {1, FORMAT}
    assert {"Api", "Db", "Preview"} <= set(org.run_at(BEGAN + WEEK))
    assert (org.cases()["Off"], org.compute.is_off) == ("released", False)
