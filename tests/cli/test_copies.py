"""Copies of an app, as whoever types `publish`, `deploy`, `diff` and `deployments` meets them."""

import pytest

from orgsim.world import APP_ID_TAG, HUB_ACCOUNT, Stack
from tests.support.cdk import git


@pytest.fixture
def repository(project):
    (project / "app.js").write_text("// the stacks")
    (project / "cdk.context.json").write_text("{}")
    git(project, "init")
    git(project, "add", ".")
    git(project, "commit", "--message", "First")
    return project


@pytest.fixture
def publish(cli, hub, staged):
    return lambda names, *words: cli(
        "publish", staged({"App": names.split()}), "--app=shop", *words
    )


def dropped(result):
    return [key["stack_name"] for key in result.json["dropped"]]


@pytest.mark.parametrize(
    ("touched", "words", "drops"),
    [
        ("untracked.json", [], []),
        ("cdk.context.json", [], []),
        ("app.js", [], ["Tools"]),
        ("app.js", ["--commit", "abc1234"], []),
        ("untracked.json", ["--replace"], ["Tools"]),
    ],
)
def test_a_second_list_from_one_commit_drops_nothing_unless_the_tree_was_edited(
    repository, publish, touched, words, drops
):
    publish("Api Tools", *words)
    (repository / touched).write_text('{"changed": true}')
    assert dropped(publish("Api", "--json", *words)) == drops


def test_an_app_that_was_never_committed_is_an_uncommitted_change(project, publish):
    git(project, "init")
    git(project, "commit", "--allow-empty", "--message", "First")
    publish("Api Tools")
    assert dropped(publish("Api", "--json")) == ["Tools"]


def test_the_checkout_counts_before_the_commit_that_began_the_ci_run(
    repository, publish, monkeypatch
):
    monkeypatch.setenv("GITHUB_SHA", "ab" * 20)
    publish("Api Tools")
    git(repository, "commit", "--allow-empty", "--message", "Remove the tools")
    assert dropped(publish("Api", "--json")) == ["Tools"]


def test_a_kept_copy_is_named_listed_and_retired_by_the_command_given(repository, publish, cli):
    publish("Vpc Dev")
    *_, kept, advice = publish("Vpc Prod").stdout.splitlines()
    assert "Kept another copy of the app (copy 1, published" in kept
    assert "with Dev (" in kept
    assert "2 copies" in cli("deployments").stdout
    assert "Only in this copy" in cli("deployments", "--app", "shop").stdout
    (deployment,) = cli("deployments", "--app", "shop", "--json").json["deployments"]
    assert [(copy["copy"], len(copy["stacks"])) for copy in deployment["copies"]] == [
        (1, 2),
        (2, 2),
    ]
    assert dropped(cli(*advice.partition("cdk-janitor ")[2].split(), "--json")) == ["Dev"]


def test_what_may_be_a_rename_says_how_to_settle_it(publish):
    publish("Vpc Dns Dev")
    said = publish("Vpc Dns Prod").stdout
    assert all(words in said for words in ("a person decides", "first one again", "--replace"))


def test_replace_is_not_advised_where_it_would_end_another_copy(publish):
    publish("Vpc Dev Old", "--commit=c1")
    publish("Vpc Prod", "--commit=c1")
    said = publish("Vpc Dev New", "--commit=c2").stdout
    assert ("approve the case" in said, "--replace" in said) == (True, False)


def test_a_stack_that_is_kept_for_another_stage_is_named(cli, hub, staged):
    for stages in ({"App": ["Api", "Db"]}, {"App": ["Api"], "Data": ["Db"]}):
        said = cli("publish", staged(stages), "--app", "shop", "--stage", "App").stdout
    assert "Kept Db (" in said


def test_diff_compares_with_the_copy_that_the_assembly_continues(
    repository, publish, cli, staged, hub
):
    for name in ("Old", "Prod"):
        hub.add(Stack(HUB_ACCOUNT, "us-east-1", name, tags={APP_ID_TAG: "shop"}))
    publish("Vpc Dev Old")
    publish("Vpc Prod")
    (repository / "app.js").write_text("// without Old")
    answer = cli("diff", staged({"App": ["Vpc", "Dev"]}), "--app", "shop", "--json").json
    assert [orphan["stack_name"] for orphan in answer["orphans"]] == ["Old"]
    assert "copy 2 keeps Prod" in answer["notes"][0]


def test_a_pending_manifest_cannot_replace(publish):
    assert "choose one" in publish("Api", "--pending", "--replace").refusal()


def test_retiring_a_preview_that_never_published_warns_and_succeeds(publish, cli):
    publish("Api", "--deployment", "pr-1")
    retired, unknown = (cli("retire", "--app=shop", f"--deployment=pr-{n}", "--json") for n in "12")
    assert (unknown.status, dropped(unknown), unknown.json.keys()) == (0, [], retired.json.keys())
    assert "shop/pr-2 has never published" in unknown.stderr
