"""Whose click counts, and for what."""

from datetime import timedelta

import pytest

from chalicelib.cases.lifecycle import with_findings
from chalicelib.cases.saving import amend
from chalicelib.demo.slack import Trouble
from chalicelib.jobs.sweep import judge_organization
from chalicelib.model.case import State
from chalicelib.model.finding import Code, finding
from chalicelib.notices.slack.card_store import live_cards
from chalicelib.notices.slack.click_store import waiting_clicks
from tests.support.slack import ANA, BEN, GROUP, IN_GROUP, OUTSIDER, PAYMENTS, ROUTE

pytestmark = pytest.mark.usefixtures("each_way")


@pytest.fixture
def asked(org):
    org.orphan("Api")
    org.sweep()
    return org


@pytest.fixture
def doomed(org):
    """The next tick deletes Api, with no approval."""
    org.ask(approvals=0)
    org.orphan("Api")
    org.sweep()
    org.wait(days=7)
    judge_organization(org.janitor())
    return org


def clicks_audited(org):
    return [(e.action, e.actor) for e in org.audit() if e.action.startswith("click")]


def refusal(org, user):
    """What they, and only they, were told."""
    [whisper] = org.slack.whispers
    assert whisper.user == user
    assert clicks_audited(org)[-1] == ("click-refused", f"slack:{user}")
    return whisper.words


@pytest.mark.parametrize("user", [ANA, IN_GROUP])
def test_an_approvers_click_gets_the_stack_deleted_after_its_quarantine(asked, user):
    asked.wait(days=8)
    asked.sweep()
    asked.press("approve", user)
    assert asked.deleted == []
    asked.sweep()
    assert asked.deleted == ["Api"]
    assert clicks_audited(asked) == [("clicked", f"slack:{user}")]
    assert ("approved", f"slack:{user}") in [(e.action, e.actor) for e in asked.audit("Api")]


@pytest.mark.parametrize("action", ["approve", "keep-30"])
@pytest.mark.parametrize(
    ("user", "options", "why"),
    [(OUTSIDER, {}, "not an approver"), (IN_GROUP, {"workspace": "T0THEIRS"}, "workspace")],
    ids=["outsider", "guest"],
)
def test_outsiders_and_guests_are_refused_and_told_why(asked, action, user, options, why):
    before = asked.case("Api")
    asked.click(action, user, **options)
    assert asked.case("Api") == before
    assert why in refusal(asked, user)


def test_a_colleague_in_a_listed_workspace_is_no_guest(asked):
    asked.ask({"slack": {"workspaces": ["T0SIBLING"]}})
    asked.click("approve", workspace="T0SIBLING")
    assert asked.approvers("Api") == [ANA]


def test_two_approvals_means_two_people_and_repeats_are_harmless(org):
    org.ask(approvals=2, quarantine="0s")
    org.orphan("Api")
    org.sweep()
    request = org.press("approve")
    org.send(request)
    org.sweep()
    org.send(request)
    org.press("approve")
    org.sweep()
    assert (org.approvers("Api"), org.deleted) == ([ANA], [])
    assert "Needs 1 more approval" in org.card.words
    assert "already approved" in org.slack.whispers[-1].words
    org.press("approve", BEN)
    org.sweep()
    assert org.deleted == ["Api"]


@pytest.mark.parametrize("days", [7, 30, 90])
def test_keep_keeps_for_as_long_as_it_says_however_often_it_is_pressed(asked, days):
    card = asked.card
    asked.click(f"keep-{days}")
    kept = asked.case("Api")
    assert (kept.state, kept.keep.until) == ("kept", asked.clock() + timedelta(days))
    asked.click(f"keep-{days}", card=card)
    asked.click("keep-7", card=card)
    assert asked.case("Api") == kept


def test_one_stack_can_be_kept_and_the_rest_approved(org):
    org.orphan("Api Db Web")
    org.sweep()
    org.click("keep-one-1", option=2)
    org.click("approve")
    org.wait(days=7)
    org.sweep()
    assert sorted(org.deleted) == ["Api", "Web"]
    assert org.case("Db").keep.until - org.clock() > timedelta(days=80)


def new_finding(org):
    found = [finding(Code.DATA_LOSS, "Table would be destroyed.", ["Table"])]
    amend(org.janitor(), org["Api"].id, lambda case: with_findings(case, found, org.clock()))


def updated(org):
    org.update("Api")
    org.sweep()


def blocked(org):
    org["Api"].protected = True
    org.sweep()


def released(org):
    org.begin("Api")
    org.work()


def dropped_again(org):
    org.deploy("shop-beside-Api Api")
    org.deploy("shop-beside-Api")
    org.sweep()


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (new_finding, "changed since it was shown"),
        (updated, "out of date"),
        (blocked, "now blocked by protected"),
        (released, "out of date"),
        (dropped_again, "out of date"),
        (lambda org: org.keep("Api"), "is kept"),
        (lambda org: org.ask(quarantine="1d"), "rule for Api"),
    ],
)
def test_approve_on_an_outdated_card_is_refused(asked, change, why):
    card = asked.card
    change(asked)
    asked.click("approve", card=card)
    assert asked.approvers("Api") == []
    assert why in refusal(asked, ANA)


def test_a_keep_counts_though_a_finding_has_come_up_since(asked):
    card = asked.card
    new_finding(asked)
    asked.work()
    asked.click("keep-7", card=card)
    assert asked.case("Api").state is State.KEPT


@pytest.mark.parametrize("action", ["approve", "keep-7"])
def test_someone_whom_the_policy_no_longer_names_is_refused(asked, action):
    asked.press(action)
    asked.ask(slack=ROUTE | {"approvers": [BEN]})
    asked.work()
    assert "not an approver" in refusal(asked, ANA)
    asked.click("keep-7", BEN)
    assert asked.case("Api").state is State.KEPT


def test_a_copy_of_a_card_in_another_channel_decides_nothing(asked):
    copy = asked.card
    copy.channel = PAYMENTS
    asked.click("approve", card=copy)
    assert (asked.approvers("Api"), "out of date" in refusal(asked, ANA)) == ([], True)


def test_a_button_that_is_not_ours_is_audited_and_refused(asked):
    card = asked.card
    card.controls["approve"]["value"] = "<!channel>"
    asked.click("approve", card=card)
    assert (asked.approvers("Api"), "out of date" in refusal(asked, ANA)) == ([], True)


def test_a_stored_keep_stops_a_deletion_before_any_worker_has_seen_it(doomed):
    doomed.press("keep-7")
    doomed.tick()
    assert doomed.deleted == []
    doomed.sweep()
    assert (doomed.case("Api").state, doomed.deleted) == ("kept", [])


def test_a_keep_that_lands_just_before_the_deletion_commits_wins(doomed, monkeypatch):
    commit, pressed = doomed.table.commit, []

    def press_first(writes):
        if any(write.key.partition.startswith("COUNT") for write in writes) and not pressed:
            pressed.append(doomed.press("keep-7"))
        return commit(writes)

    monkeypatch.setattr(doomed.table, "commit", press_first)
    doomed.tick()
    assert (len(pressed), doomed.deleted) == (1, [])


def test_an_outsiders_keep_holds_a_stack_only_until_it_is_refused(doomed):
    doomed.press("keep-90", OUTSIDER)
    doomed.work()
    doomed.tick()
    assert doomed.deleted == ["Api"]


def test_a_keep_of_one_stack_does_not_hold_its_neighbour(org):
    org.ask(approvals=0)
    org.orphan("Api Web")
    org.sweep()
    org.wait(days=7)
    judge_organization(org.janitor())
    org.press("keep-one-0")
    org.tick()
    assert org.deleted == ["Web"]


def test_a_keep_that_comes_too_late_says_so(doomed):
    card = doomed.card
    doomed.tick()
    doomed.click("keep-7", card=card)
    assert "cannot be kept" in refusal(doomed, ANA)


@pytest.mark.parametrize(
    "trouble",
    [
        Trouble("", 503),
        Trouble("missing_scope"),
        Trouble("no_such_subteam"),
        Trouble("", page=b'{"ok": true}'),
    ],
)
def test_a_keep_protects_for_as_long_as_its_author_cannot_be_checked(doomed, slack, trouble):
    slack.trouble = lambda method, _: trouble if method.startswith("usergroups") else None
    doomed.press("keep-30", IN_GROUP)
    doomed.sweep(2)
    assert (doomed.deleted, GROUP in doomed.work()[0]) == ([], True)
    slack.trouble = lambda *_: None
    doomed.sweep()
    assert (doomed.case("Api").state, doomed.deleted) == ("kept", [])


def test_a_keep_that_waits_outlives_its_card(doomed, slack):
    slack.groups.clear()
    doomed.press("keep-30", IN_GROUP)
    doomed.ask(approvals=0, quarantine="1s")
    doomed.sweep(3)
    assert (doomed.deleted, "Started afresh" in slack.cards[0].words) == ([], True)
    slack.groups[GROUP] = [IN_GROUP]
    doomed.sweep()
    assert (doomed.case("Api").state, len(live_cards(doomed.table))) == ("kept", 1)


@pytest.mark.parametrize(("approver", "state"), [(ANA, "kept"), (BEN, "quarantined")])
def test_a_keep_survives_the_renaming_of_its_rule_if_its_author_is_still_named(
    asked, approver, state
):
    asked.press("keep-30")
    asked.ask(name="renamed", slack=ROUTE | {"approvers": [approver]})
    asked.work()
    assert asked.case("Api").state == state


def test_a_refusal_by_a_run_with_no_secret_is_told_by_the_next_that_has_one(asked):
    asked.press("keep-7", workspace="T0THEIRS")
    secret, asked.secret = asked.secret, None
    asked.work()
    asked.secret = secret
    asked.work()
    assert "workspace" in refusal(asked, ANA)


def test_an_approval_waits_out_an_outage_but_never_counts_unchecked(asked, slack):
    slack.trouble = lambda *_: Trouble("", 503)
    asked.press("approve", IN_GROUP)
    assert (len(asked.work()), asked.approvers("Api")) == (1, [])
    slack.trouble = lambda m, _: Trouble("missing_scope") if m.startswith("usergroups") else None
    asked.work()
    assert (asked.approvers("Api"), "missing_scope" in refusal(asked, IN_GROUP)) == ([], True)


def test_a_refusal_that_slack_could_not_take_is_told_later_and_holds_nothing(doomed, slack):
    slack.trouble = lambda m, _: Trouble("", 503) if m == "chat.postEphemeral" else None
    doomed.press("keep-7", OUTSIDER)
    doomed.sweep()
    assert (doomed.deleted, slack.whispers) == (["Api"], [])
    slack.trouble = lambda *_: None
    doomed.work()
    assert "not an approver" in refusal(doomed, OUTSIDER)
    assert (len(clicks_audited(doomed)), waiting_clicks(doomed.table)) == (1, [])


def test_a_click_that_two_runs_take_up_is_audited_and_answered_once(asked, slack):
    def second_run(method, _):
        slack.trouble = lambda *_: None
        asked.work()

    slack.trouble = second_run
    asked.click("approve", OUTSIDER)
    assert (len(clicks_audited(asked)), len(slack.whispers)) == (1, 1)


def test_a_run_asks_once_for_a_groups_members(org, slack):
    org.orphan("Api Db Web")
    org.sweep()
    org.press("approve", OUTSIDER)
    org.click("approve", IN_GROUP)
    assert [method for method, _ in slack.calls].count("usergroups.users.list") == 1
