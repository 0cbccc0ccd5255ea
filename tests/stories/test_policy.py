"""What the policy and the operators allow: rules, clocks, limits, the window, pauses and keeps."""

import threading
from dataclasses import replace
from datetime import timedelta

import pytest

from chalicelib.aws.cloud import Cloud
from chalicelib.aws.gateway import BotoGateway
from chalicelib.cases.decisions import RefusedError
from chalicelib.jobs import decisions
from chalicelib.jobs.plan import plan
from chalicelib.jobs.sweep import sweep
from chalicelib.parallel import in_parallel
from chalicelib.table.dynamo import DynamoTable
from chalicelib.table.memory import MemoryTable
from tests.support.org import CI, DEV, PROD, Org, policy_text

COLLEAGUE = "arn:aws:sts::123456789012:assumed-role/team-lead/two"


@pytest.mark.parametrize(
    ("rule", "state"),
    [
        ({"action": "report"}, "reported"),
        ({"action": "quarantine"}, "quarantined"),
        ({"match": {"apps": ["blog"]}}, "reported"),
    ],
)
def test_only_a_rule_that_says_delete_deletes(org, rule, state):
    org.policy(rule)
    org.orphan("Worker")
    org.sweep(3)
    assert (org.cases(), org.deleted) == ({"Worker": state}, [])
    assert org.case("Worker").waiting_for.startswith("a rule that deletes it")


def test_with_no_policy_an_orphan_is_only_reported(org):
    org.table = MemoryTable()
    org.orphan("Worker")
    org.sweep(3)
    assert (org.cases(), org.deleted) == ({"Worker": "reported"}, [])
    with pytest.raises(RefusedError, match="no rule matches it"):
        org.approve("Worker")


@pytest.mark.parametrize(
    "match",
    [
        {"accounts": [DEV]},
        {"ous": ["ou-sim1-dev"]},
        {"regions": ["eu-west-1"]},
        {"apps": ["bl*"]},
        {"deployments": ["pr-*"]},
        {"tags": {"team": "web"}},
        {"accounts": [DEV, PROD], "apps": ["blog"]},
    ],
    ids=str,
)
def test_the_first_rule_that_matches_wins(org, match):
    org.policy({"name": "some", "match": match}, {"name": "rest", "action": "report"})
    org.create("dev/Preview@eu-west-1", "blog", tags={"team": "web"})
    org.orphan("dev/Preview@eu-west-1", "blog", deployment="pr-7")
    org.orphan("Worker")
    org.sweep(2)
    assert org.cases() == {"Preview": "deleted", "Worker": "reported"}


@pytest.mark.parametrize(
    "scope",
    [
        {"exclude": {"accounts": [DEV]}},
        {"exclude": {"ous": ["ou-sim1-dev"]}},
        {"regions": "us-east-1"},
    ],
    ids=str,
)
@pytest.mark.parametrize("step", ["sweep", "tick"])
def test_a_place_that_the_policy_comes_to_leave_out_loses_nothing(org, scope, step):
    org.orphan("Worker dev/Spared@eu-west-1")
    org.sweep()
    org.policy(**scope)
    getattr(org, step)()
    assert org.deleted == ["Worker"]


def test_the_quarantine_runs_its_whole_length_from_first_sight(org):
    org.policy({"quarantine": "7 days"})
    org.orphan("Worker")
    org.wait(days=30)
    org.sweep()
    org.wait(days=7, seconds=-10)
    org.sweep()
    assert org.deleted == []
    org.wait(seconds=10)
    org.tick()
    assert org.deleted == ["Worker"]


def test_two_approvals_take_two_people(org):
    org.policy({"approvals": 2})
    org.orphan("Worker")
    org.sweep()
    org.approve("Worker")
    org.approve("Worker")
    org.sweep()
    assert (org.case("Worker").waiting_for, org.deleted) == ("1 more approval", [])
    org.approve("Worker", COLLEAGUE)
    org.sweep()
    assert org.deleted == ["Worker"]


@pytest.mark.parametrize("step", ["sweep", "tick"])
def test_a_looser_rule_starts_the_clock_again(org, step):
    org.policy({"quarantine": "7d"})
    org.orphan("Worker")
    org.sweep()
    org.wait(days=7)
    org.policy({"name": "quick", "quarantine": "1d"}, {"quarantine": "7d"})
    getattr(org, step)()
    org.wait(hours=23)
    org.sweep()
    assert org.deleted == []
    org.wait(hours=1)
    org.sweep()
    assert org.deleted == ["Worker"]


def test_an_edit_to_another_rule_leaves_the_clock_alone(org):
    org.policy({"quarantine": "7d"})
    org.orphan("Worker")
    org.sweep()
    org.wait(days=7)
    org.policy({"name": "blog", "match": {"apps": "blog"}}, {"quarantine": "1 week"})
    org.sweep()
    assert org.deleted == ["Worker"]


@pytest.mark.parametrize(
    ("rule", "limits", "daily"),
    [
        pytest.param({}, {}, [20, 4], id="ten an app by default"),
        pytest.param({}, {"deletions_per_day": 15}, [15, 9], id="in all"),
        pytest.param({}, {"deletions_per_app_per_day": 2}, [4, 4], id="for each app"),
        pytest.param({}, {"deletions_per_day": 0}, [0, 0], id="none"),
        pytest.param({"limits": {"deletions_per_day": 3}}, {}, [3, 3], id="a rule's own"),
    ],
)
def test_a_days_limit_holds_until_the_next_day(org, rule, limits, daily):
    org.policy(rule, limits=limits)
    for app in ("shop", "blog"):
        org.deploy(" ".join(f"{app}{number}" for number in range(12)), app)
        org.retire(app)
    for day in range(2):
        org.sweep(3)
        assert len(org.deleted) == sum(daily[: day + 1])
        org.wait(days=1)


@pytest.mark.parametrize("store", ["memory", pytest.param("dynamo", marks=pytest.mark.slow)])
def test_two_runs_at_once_delete_exactly_the_limit_and_nothing_twice(gateway, request, store):
    table = MemoryTable()
    if store == "dynamo":
        request.getfixturevalue("ministack")
        table = DynamoTable(Cloud(BotoGateway()).call, "race")
        table.create()
    org = Org(gateway, table)
    org.policy(limits={"deletions_per_day": 5})
    org.deploy(" ".join(f"S{number} dev/D{number}" for number in range(15)))
    org.retire()
    org.sweep()
    org.wait(minutes=1)
    together = threading.Barrier(2)

    def run(_):
        together.wait()
        sweep(org.janitor(), wait=timedelta(0))

    in_parallel(run, range(2), workers=2)
    assert len(org.deleted) == len(set(org.deleted)) == 5
    assert [entry.action for entry in org.audit()].count("deleting") == 5


def test_a_deletion_waits_for_the_window(org):
    org.policy(window={"days": ["tue"], "hours": "09:00-16:00", "timezone": "Europe/Berlin"})
    org.orphan("Worker")
    org.sweep(2)
    assert org.case("Worker").waiting_for == "the deletion window to open at 2027-01-05 08:00 UTC"
    org.wait(hours=21, minutes=59)
    org.sweep()
    assert org.deleted == []
    org.wait(minutes=1)
    org.tick()
    assert org.deleted == ["Worker"]


@pytest.mark.parametrize(("app", "unaffected"), [(None, []), ("shop", ["Feed"])])
def test_a_pause_holds_deletions_until_it_is_lifted(org, app, unaffected):
    org.orphan("Worker")
    org.orphan("Feed", "blog")
    org.pause(app)
    org.resume("blog")
    org.sweep(3)
    assert org.deleted == unaffected
    assert "`resume`" in org.case("Worker").waiting_for
    org.resume(app)
    org.tick()
    assert sorted(org.deleted) == ["Feed", "Worker"]


def test_ending_a_general_pause_does_not_lift_an_apps_own(org):
    org.orphan("Worker")
    org.orphan("Feed", "blog")
    org.pause("shop")
    org.pause()
    org.resume()
    org.sweep(2)
    assert org.deleted == ["Feed"]


def test_a_plain_resume_lifts_the_app_pauses_of_the_callers_role_and_no_others(org):
    org.orphan("Worker")
    org.orphan("Feed", "blog")
    org.pause("blog")
    decisions.pause(org.janitor(), "shop", "migrating", CI)
    org.resume()
    org.sweep(2)
    assert org.deleted == ["Feed"]


def test_a_pause_does_not_stop_a_running_deletion_being_followed(org):
    org.create("Worker", deletion_seconds=3600)
    org.orphan("Worker")
    org.sweep(2)
    org.pause()
    org.wait(hours=1)
    org.tick()
    assert org.cases() == {"Worker": "deleted"}


def test_a_kept_stack_stays_and_then_serves_a_whole_new_quarantine(org):
    org.policy({"quarantine": "1d"})
    org.orphan("Worker")
    org.sweep()
    org.keep("Worker", days=30)
    org.wait(days=29)
    org.sweep(2)
    assert org.cases() == {"Worker": "kept"}
    org.wait(days=5)
    org.sweep(2)
    assert (org.cases(), org.deleted) == ({"Worker": "quarantined"}, [])
    org.wait(days=1)
    org.sweep()
    assert org.deleted == ["Worker"]


def test_a_keep_outlasts_a_release_and_a_second_drop(org):
    org.policy({"accept": ["contested"]})
    org.orphan("Worker")
    org.sweep()
    org.keep("Worker")
    org.orphan("Worker")
    org.sweep(2)
    assert (org.cases(), org.deleted) == ({"Worker": "kept"}, [])


class ReadOnly:
    def __init__(self, table):
        self.get, self.query, self.due = table.get, table.query, table.due

    def commit(self, writes):
        pytest.fail(f"wrote {writes}")


def test_a_plan_writes_nothing_and_foretells_the_sweep(org):
    org.policy(limits={"deletions_per_day": 2})
    org.orphan("A B C")
    org.deploy("Preview", deployment="pr-1", ttl=timedelta(hours=1))
    org.sweep()
    org.wait(hours=1)
    janitor = replace(org.janitor(), table=ReadOnly(org.table))

    planned = plan(janitor)
    assert {case.key.name for case in planned.listing.cases} == {"A", "B", "C", "Preview"}
    assert plan(janitor, policy_text({"action": "report"})).would_delete == ()
    assert org.deleted == []
    org.sweep()
    assert [org[name].id for name in org.deleted] == list(planned.would_delete)
    assert len(org.deleted) == 2


def test_a_plan_foretells_no_deletion_of_a_case_that_the_sweep_would_only_open(org):
    org.policy({"quarantine": "0s"})
    org.orphan("Worker")
    assert plan(org.janitor()).would_delete == ()
    org.sweep()
    assert plan(org.janitor()).would_delete == (org["Worker"].id,)
