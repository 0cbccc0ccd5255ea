"""`status` walks an operator from an empty account to a working janitor."""

import pytest

from chalicelib.cli import connect
from chalicelib.table.memory import MemoryTable
from tests.support.org import DEV


@pytest.fixture
def status(org, cli, monkeypatch):
    monkeypatch.setattr(connect, "open_janitor", org.janitor)
    return lambda *options: cli("status", *options)


def next_step(status):
    step = status("--json").json["next_step"]
    assert (step or "The set-up is complete") in status().stdout
    return step


def test_with_no_table_it_says_how_to_install(ministack, cli):
    assert "make deploy" in cli("status").stdout
    assert cli("status", "--json").json["installed"] is False


def test_each_step_gives_way_to_the_next(org, status):
    org.table = MemoryTable()
    assert "policy apply" in next_step(status)
    org.policy({"action": "report"})
    assert "No sweep has run" in next_step(status)
    shut = org.gateway.failing(
        "sts:AssumeRole", "AccessDenied", when=lambda c: DEV in str(c.params)
    )
    with shut:
        org.sweep()
    assert f"Give {DEV} the member roles" in next_step(status)
    assert "2 of 3 accounts read" in status().stdout
    org.sweep()
    assert "Onboard an app" in next_step(status)
    org.deploy("Api")
    assert "No rule deletes" in next_step(status)
    org.policy({"slack": {"channel": "C0123456789", "approvers": ["U0123456789"]}})
    assert "Mend Slack" in next_step(status)
    org.policy()
    assert next_step(status) is None
    org.wait(hours=25)
    assert "over a day behind" in next_step(status)


def test_it_shows_pauses_and_deletions_in_flight(org, status):
    org.orphan("Old")
    org.sweep()
    org.tick()
    org.pause("blog")
    assert (status("--json").json["paused"], "blog, by" in status().stdout) == (False, True)
    org.pause()
    found = status("--json").json
    assert (found["paused"], found["paused_apps"]) == (True, ["blog"])
    assert (found["deleting"], found["cases"]) == ([org["Old"].id], {"deleting": 1})
    assert str(org.key("Old")) in status().stdout


def test_a_missing_act_role_is_pointed_out(org, status):
    org.orphan("Old")
    with org.gateway.failing(
        "sts:AssumeRole", "AccessDenied", when=lambda c: "-act" in str(c.params)
    ):
        org.sweep(2)
    assert f"explain {org['Old'].id}" in next_step(status)
