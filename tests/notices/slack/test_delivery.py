"""Slack fails, and runs die or overlap. No notice is lost, and no clock starts without one."""

import json
import socket
from datetime import timedelta

import pytest
from structlog.testing import capture_logs

from chalicelib.cases.store import OPEN
from chalicelib.demo.slack import BOT_TOKEN, SECRET, SIGNING_SECRET, Trouble
from chalicelib.jobs.sweep import judge_organization
from chalicelib.notices.slack.card_store import live_cards
from chalicelib.notices.slack.click_store import waiting_clicks
from chalicelib.notices.slack.turn import slack_problems
from chalicelib.table.rows import Delete
from tests.support.gateway import Crash
from tests.support.slack import GROUP, OPS, OWNERS, PAYMENTS, ROUTE

pytestmark = pytest.mark.usefixtures("each_way")


def judged(org, stacks="Api"):
    org.orphan(stacks)
    judge_organization(org.janitor())


@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        (Trouble("", 503, page=b"<h1>Unavailable</h1>"), "service_unavailable"),
        (Trouble("", 500, page=b'"Oops"'), "tried again"),
        (Trouble("", page=b"[1]"), "tried again"),
        (Trouble("", page=b'{"ok": true}'), "names no message"),
        (Trouble("ratelimited", 429, 60), "ratelimited"),
        (Trouble("ratelimited", 429, 0), "ratelimited"),
        (Trouble("channel_not_found"), "/invite"),
        (Trouble("token_revoked"), "current bot token"),
        (Trouble("something_new"), "something_new"),
    ],
)
def test_no_clock_starts_until_the_notice_is_delivered(org, slack, trouble, said):
    org.ask(approvals=0)
    org.orphan("Api")
    slack.trouble = lambda method, _: trouble if method.startswith("chat") else None
    org.sweep()
    org.wait(days=30)
    org.sweep(2)
    assert (org.case("Api").clock_started_at, org.deleted) == (None, [])
    [failure] = org.work()
    problems = slack_problems(org.janitor())
    assert (said in failure, problems[0]) == (True, failure)
    assert "no notice has been delivered for Api" in problems[1]

    slack.trouble = lambda *_: None
    org.sweep()
    assert (len(slack.messages), org.case("Api").clock_started_at is None) == (1, False)
    assert (slack_problems(org.janitor()), org.deleted) == ([], [])
    org.wait(days=7)
    org.sweep()
    assert org.deleted == ["Api"]


def test_a_slack_that_refuses_connections_is_a_failure_and_not_an_exception(org, slack):
    judged(org)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        slack.url = f"http://127.0.0.1:{closed.getsockname()[1]}/api"
        assert "will be tried again" in org.work()[0]


def test_a_short_rate_limit_is_waited_out(org, slack):
    answers = [Trouble("ratelimited", 429, 0)]
    slack.trouble = lambda *_: answers.pop() if answers else None
    judged(org)
    assert (org.work(), len(slack.messages)) == ((), 1)


def test_only_the_stacks_on_delivered_pages_have_their_clock_started(org, slack):
    names = [f"S{n:02}" for n in range(25)]
    judged(org, " ".join(names))
    slack.trouble = lambda _, call: Trouble("ratelimited", 429, 60) if "thread_ts" in call else None
    org.work()
    started = [name for name in names if org.case(name).clock_started_at]
    assert started == [name for name in names if f"*{name}*" in org.card.words] != names
    slack.trouble = lambda *_: None
    org.work()
    assert len(slack.cards) == 1
    assert all(org.case(name).clock_started_at for name in names)


def test_one_bad_channel_does_not_hold_up_another(org, slack):
    org.policy(
        {"name": "a", "match": {"apps": ["a", "b"]}, "slack": ROUTE | {"channel": "C0MISTYPED"}},
        {"slack": ROUTE},
    )
    for app in "abc":
        org.orphan(f"Api{app}", app)
    judge_organization(org.janitor())
    assert len(org.work()) == 1
    assert [call["channel"] for _, call in slack.calls].count("C0MISTYPED") == 1
    assert [card.channel for card in slack.cards] == [OWNERS]


@pytest.mark.parametrize(
    "trouble",
    [Trouble("internal_error"), Trouble("invalid_blocks"), Trouble("", 403, page=b"Filtered")],
)
def test_a_card_that_always_fails_holds_up_no_other(org, slack, trouble):
    org.orphan("Api", "a")
    org.orphan("Web", "b")
    slack.trouble = lambda _, call: trouble if "*Api*" in json.dumps(call) else None
    org.sweep()
    assert (org.case("Api").clock_started_at, "*Web*" in org.card.words) == (None, True)
    assert len(org.work()) == 1


@pytest.mark.parametrize(
    ("trouble", "calls"),
    [
        *((Trouble("", status, page=b"<h1>Down</h1>"), 1) for status in (502, 503, 504)),
        (Trouble("", 503), 1),
        (Trouble("service_unavailable"), 1),
        # One message can provoke these, so a call that carries none settles it.
        (Trouble("", 500, page=b"Oops"), 2),
        (Trouble("internal_error"), 2),
    ],
)
def test_an_outage_is_tried_once_a_run_however_many_cards_wait(org, slack, trouble, calls):
    for app in "abcd":
        org.orphan(f"Api{app}", app)
    judge_organization(org.janitor())
    tried = []
    slack.trouble = lambda method, _: tried.append(method) or trouble
    assert (len(org.work()), len(tried)) == (1, calls)
    slack.trouble = lambda *_: None
    org.work()
    assert len(slack.messages) == 4


def test_a_rate_limit_ends_the_run_at_its_first_card(org, slack):
    org.orphan("Web", "b")
    judged(org)
    slack.trouble = lambda *_: Trouble("ratelimited", 429, 60)
    assert (len(org.work()), len(slack.calls)) == (1, 1)


def test_a_case_whose_record_was_removed_holds_up_no_card_or_click(org, slack):
    judged(org, "Api Web")
    org.work()
    org.press("keep-7")
    org.table.commit([Delete(org.table.query(OPEN)[0].key)])
    assert org.work() == ()
    assert (org.case("Web").state, waiting_clicks(org.table)) == ("kept", [])
    org.sweep()
    assert ("*Api*" in org.card.words, len(slack.cards)) == (True, 2)


@pytest.mark.parametrize(("error", "remembered"), [("invalid_blocks", 0), ("internal_error", 1)])
def test_a_finished_card_is_given_up_only_if_slack_refuses_it(org, slack, error, remembered):
    judged(org)
    org.work()
    org.begin("Api")
    slack.trouble = lambda *_: Trouble(error)
    assert (len(org.work()), len(live_cards(org.table))) == (remembered, remembered)


def test_a_notice_that_is_no_longer_needed_is_never_sent(org, slack):
    slack.channels.remove(OWNERS)
    judged(org)
    org.work()
    org.begin("Api")
    slack.channels.add(OWNERS)
    assert (org.work(), slack.messages, live_cards(org.table)) == ((), [], [])
    assert slack_problems(org.janitor()) == []


def test_moving_a_rule_off_an_archived_channel_ends_the_alarm(org, slack):
    judged(org)
    org.work()
    slack.channels.remove(OWNERS)
    org.ask(slack=ROUTE | {"channel": PAYMENTS})
    org.sweep()
    assert (org.card.channel, org.work(), len(live_cards(org.table))) == (PAYMENTS, (), 1)


def test_a_notice_of_an_earlier_round_starts_no_clock(org, slack):
    def restart_meanwhile(*_):
        org.update("Api")
        judge_organization(org.janitor())
        slack.trouble = lambda *_: Trouble("", 503)

    judged(org)
    slack.trouble = restart_meanwhile
    org.work()
    assert (len(slack.messages), org.case("Api").clock_started_at) == (1, None)


def test_when_nothing_has_changed_nothing_is_written_or_called(org, slack, monkeypatch):
    org.ask({"slack": {"digest_channel": OPS}})
    org.orphan("Api Web")
    org.sweep()
    org.click("keep-one-0", card=slack.cards[0])
    slack.calls.clear()
    writes = []
    monkeypatch.setattr(org.table, "commit", writes.append)
    org.wait(days=1)
    assert (org.work(), slack.calls, writes) == ((), [], [])


def test_a_second_run_in_the_middle_of_a_post_posts_nothing(org, slack):
    def second_run(*_):
        slack.trouble = lambda *_: None
        assert org.work() == ()

    judged(org)
    slack.trouble = second_run
    assert (org.work(), len(slack.messages)) == ((), 1)


def test_a_run_stops_when_its_time_is_up_and_the_next_goes_on(org, slack):
    def slowly(*_):
        org.wait(seconds=10)

    judged(org, " ".join(f"S{n:02}" for n in range(25)))
    slack.trouble = slowly
    assert (org.work(deadline=org.clock() + timedelta(seconds=5)), len(slack.messages)) == ((), 1)
    org.work()
    assert "*S24*" in slack.messages[-1].words


@pytest.mark.parametrize("survived", range(5))
def test_a_run_that_dies_at_any_write_loses_nothing(org, slack, monkeypatch, survived):
    judged(org)
    commit, allowed = org.table.commit, iter(range(survived))

    def dying(writes):
        if next(allowed, None) is None:
            raise Crash
        return commit(writes)

    with monkeypatch.context() as patch:
        patch.setattr(org.table, "commit", dying)
        with pytest.raises(Crash):
            org.work()
    assert slack.messages or org.case("Api").clock_started_at is None
    org.wait(minutes=5)
    assert org.work() == ()
    assert org.case("Api").clock_started_at is not None
    # Death between the post and its record leaves two copies, and either works.
    assert len(slack.cards) == (2 if survived == 2 else 1)
    org.click("approve", card=slack.cards[0])
    assert len(org.approvers("Api")) == 1


def test_a_channel_with_no_secret_starts_no_clock_and_says_so(org):
    org.secret = None
    org.orphan("Api")
    org.sweep()
    assert org.case("Api").clock_started_at is None
    assert "CDK_JANITOR_SLACK_SECRET is not set" in org.work()[0]
    assert "CDK_JANITOR_SLACK_SECRET is not set" in slack_problems(org.janitor())[0]
    org.policy()
    assert org.work() == ()


@pytest.mark.parametrize(
    "secret",
    [
        BOT_TOKEN,
        json.dumps([BOT_TOKEN]),
        json.dumps({"bot_token": BOT_TOKEN}),
        json.dumps({"bot_token": f"{BOT_TOKEN}\nx", "signing_secret": SIGNING_SECRET}),
        json.dumps({"bot_token": f"{BOT_TOKEN}-old", "signing_secret": SIGNING_SECRET}),
    ],
)
def test_a_bad_secret_is_named_and_never_quoted(org, secret, caplog):
    caplog.set_level("DEBUG")
    org.secret = secret
    judged(org)
    with capture_logs() as logs:
        said = [*org.work(), *slack_problems(org.janitor())]
    assert "secret" in said[0]
    everything = repr([said, logs, caplog.text])
    assert (BOT_TOKEN in everything, SIGNING_SECRET in everything) == (False, False)


def test_a_secret_pasted_with_stray_white_space_works(org):
    org.secret = SECRET.replace(BOT_TOKEN, f" {BOT_TOKEN}\\n") + "\r\n"
    judged(org)
    assert org.work() == ()


def test_status_checks_every_channel_and_group_before_any_card_needs_them(org, slack):
    by_tag = {"team": {"pay": {"channel": PAYMENTS, "approvers": [GROUP]}}}
    org.ask({"slack": {"digest_channel": OPS}}, slack=ROUTE | {"by_tag": by_tag})
    assert slack_problems(org.janitor()) == []
    slack.channels -= {OPS, PAYMENTS}
    slack.groups.clear()
    problems = slack_problems(org.janitor())
    assert [p.split(" (")[0].split()[-1] for p in problems] == [OPS, PAYMENTS, GROUP]
    assert slack.messages == []


def test_status_minds_waiting_work_only_once_a_tick_has_missed_it(org):
    judged(org)
    assert slack_problems(org.janitor()) == []
    org.wait(minutes=20)
    assert "no notice has been delivered" in slack_problems(org.janitor())[0]
    org.work()
    org.press("approve")
    org.wait(minutes=20)
    assert "1 click not applied" in slack_problems(org.janitor())[0]
