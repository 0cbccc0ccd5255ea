"""The wrapper's decisions, with a CDK that only records its arguments."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from chalicelib.cdk.assembly import read_assembly
from chalicelib.cli.connect import open_hub

JANITOR = Path(sys.executable).with_name("cdk-janitor")
FAKE_CDK = """#!/bin/sh
printf '%s|' "$@" >> calls; echo >> calls
if [ "$1" = synth ]; then exit "${SYNTH_STATUS:-0}"; fi
eval "${DURING_DEPLOY:-}"
"""


@pytest.fixture
def calls(project):
    program = project / "node_modules/.bin/cdk"
    program.parent.mkdir(parents=True)
    program.write_text(FAKE_CDK)
    program.chmod(0o755)
    (project / "calls").touch()
    return lambda: [line.split("|")[:-1] for line in (project / "calls").read_text().splitlines()]


@pytest.fixture
def deploy(cli, calls, synthesized):
    synthesized("stages")
    return lambda *words, ours=(): cli("deploy", "--app", "shop", *ours, "--", *words)


def published():
    return [(d.deployment, p.kind) for d in open_hub().deployments("shop") for p in d.history[::-1]]


def declared(deployment):
    (view,) = (d for d in open_hub().deployments("shop") if d.deployment == deployment)
    return {key.name for key in view.declares}


def test_each_argument_reaches_the_command_that_needs_it(deploy, calls, hub):
    shared = ["-c", "env=a b", "--no-lookups", "--output=cdk.out", "**", "-e"]
    only_deploy = ["--requireApproval", "never", "--parameters", "A=1", "-R", "--force", "true"]
    assert deploy("-a", "python app.py", *shared, "-t", "team=x", *only_deploy).status == 0
    assert calls() == [
        ["synth", "-a", "python app.py", *shared, "--quiet", "--no-notices"],
        ["deploy", *shared, *only_deploy, "--tags", "", "--app", "cdk.out"],
    ]
    assert published() == [("default", "pending"), ("default", "completed")]


def test_the_manifest_is_pending_while_cdk_deploys(deploy, hub, project, monkeypatch):
    monkeypatch.setenv("DURING_DEPLOY", f"'{JANITOR}' deployments --app shop --json > seen")
    deploy("**")
    assert '"kind": "pending"' in (project / "seen").read_text()
    assert '"kind": "completed"' not in (project / "seen").read_text()


@pytest.mark.parametrize(
    ("words", "why"),
    [
        ("--all", "--all skips Stages"),
        ("** --all", "--all skips Stages"),
        ("Prod/*", "left out"),
        ("** !Prod/Api", "left out"),
        ("* */* -e", "with --exclusively an app may leave stacks out"),
        ("** --hotswap", "hotswap"),
        ("** --hotswapFallback", "hotswap"),
        ("** --no-execute", "not executed"),
        ("** --execute false", "not executed"),
        ("** -m prepare-change-set", "not executed"),
        ("** --method=execute-change-set", "another synthesis"),
        ("** --dry-run", "does not know what --dry-run does"),
    ],
)
def test_a_deploy_that_proves_less_than_everything_stays_pending(deploy, hub, words, why):
    result = deploy(*words.split())
    assert (result.status, result.stdout) == (0, "")
    assert "stays pending" in result.stderr
    assert why in result.stderr
    assert published() == [("default", "pending")]


@pytest.mark.parametrize(
    ("stage", "words"),
    [("example.com", "example.com/*"), ("Prod", "** !example.com/*"), ("Prod", "Prod/** -e")],
)
def test_each_way_to_select_a_whole_stage_completes_it(deploy, staged, hub, stage, words):
    staged({"example.com": ["Site"], "Prod": ["Api"]})
    deploy(*words.split(), ours=["--stage", stage])
    assert published()[-1] == (stage, "completed")


def test_exclusively_with_no_selector_synthesizes_everything(deploy, synthesized, calls, hub):
    synthesized("two-plain")
    deploy("--all", "-e")
    assert calls()[0] == ["synth", "--quiet", "--no-notices"]
    assert published()[-1] == ("default", "completed")


@pytest.mark.parametrize(("stage", "own"), [("Dev", "Debug"), ("Prod", "Alarms")])
def test_a_stage_declares_a_stack_whose_name_another_stage_uses(deploy, staged, hub, stage, own):
    staged({"Dev": ["Db", "Debug"], "Prod": ["Db", "Alarms"]})
    deploy(f"{stage}/*", ours=["--stage", stage])
    assert declared(stage) == {"Db", own}


def test_a_stack_that_moves_is_dropped_only_once_its_new_stage_has_it(deploy, staged, hub):
    def deploy_stage(stage):
        deploy(f"{stage}/*", ours=["--stage", stage])
        return declared(stage)

    staged({"App": ["Api", "Db", "Removed"]})
    deploy_stage("App")
    staged({"App": ["Api"], "Data": ["Db", "Cache"]})
    assert deploy_stage("App") == {"Api", "Db"}
    assert deploy_stage("Data") == {"Db", "Cache"}
    assert deploy_stage("App") == {"Api"}


@pytest.mark.parametrize(("terminal", "kind"), [(True, "pending"), (False, "completed")])
def test_a_lock_left_behind_counts_only_where_cdk_could_have_prompted(
    calls, synthesized, hub, terminal, kind
):
    synthesized("two-plain")
    env = os.environ | {"DURING_DEPLOY": "touch cdk.out/read.1.1.lock"}
    ours, theirs = os.openpty() if terminal else os.pipe()
    subprocess.run([JANITOR, "deploy", "--", "--all"], env=env, stdin=theirs, check=True)
    os.close(ours)
    os.close(theirs)
    assert published()[-1] == ("default", kind)


def test_a_cancelled_deploy_stays_pending_though_a_wrapper_exits_0(calls, synthesized, hub):
    synthesized("two-plain")
    script = 'trap "exit 0" TERM; sleep 1; kill -TERM $PPID; while :; do sleep 0.1; done'
    env = os.environ | {"DURING_DEPLOY": script}
    done = subprocess.run([JANITOR, "deploy", "--", "--all"], env=env, check=False)
    assert (done.returncode, published()) == (128 + signal.SIGTERM, [("default", "pending")])


@pytest.mark.parametrize("value", ["cdk.out", "node app.js", "python3 other.py"])
def test_cdks_app_option_before_the_dashes_does_not_become_the_id(deploy, cli, calls, value):
    Path("other.py").touch()
    assert "after `--`" in cli("deploy", "--app", value, "**").refusal()
    assert calls() == []


def test_an_option_set_by_variable_counts(deploy, hub, monkeypatch):
    monkeypatch.setenv("CDK_HOTSWAP", "true")
    assert "hotswap" in deploy("**").stderr
    assert "completed" in deploy("**", "--no-hotswap").stderr


def test_a_whole_stage_completes_that_stages_deployment(deploy, hub):
    deploy("Prod/Api", "-e", ours=["--stage", "Prod"])
    deploy("Prod/**", ours=["--stage", "Prod"])
    assert published() == [("Prod", "pending"), ("Prod", "pending"), ("Prod", "completed")]


@pytest.mark.parametrize(("during", "status"), [("exit 42", 42), ("kill -TERM $$", 143)])
def test_a_failure_keeps_its_status_and_stays_pending(deploy, hub, monkeypatch, during, status):
    monkeypatch.setenv("DURING_DEPLOY", during)
    assert deploy("**").status == status
    assert published() == [("default", "pending")]


def test_a_failed_synthesis_neither_publishes_nor_deploys(deploy, calls, hub, monkeypatch):
    monkeypatch.setenv("SYNTH_STATUS", "3")
    assert deploy("**", "--ignore-no-stacks").status == 3
    assert ([call[0] for call in calls()], published()) == (["synth"], [])


def test_an_app_with_no_stacks_may_be_excused(deploy, calls, synthesized, monkeypatch):
    synthesized("no-stacks")
    monkeypatch.setenv("SYNTH_STATUS", "1")
    assert deploy("--ignore-no-stacks").status == 0
    assert calls()[1] == ["deploy", "--ignore-no-stacks"]


def test_with_no_hub_it_warns_and_deploys_tagged(deploy, calls, ministack, project):
    result = deploy("**")
    assert (result.status, calls()[1][0]) == (0, "deploy")
    assert "did not record" in result.stderr
    assert {stack.app_id for stack in read_assembly(project / "cdk.out").stacks} == {"shop"}


def test_an_assembly_that_lost_a_stack_is_deployed_and_stays_pending(deploy, hub, synthesized):
    synthesized("artifact-id-collision")
    result = deploy("**")
    assert (result.status, published()) == (0, [("default", "pending")])
    assert "that the manifests lack" in result.stderr


@pytest.mark.parametrize(
    ("constructs", "kind"),
    [(["Dev/Api/Topic"], "completed"), (["Dev/Api", "Prod/Api"], "pending"), ([], "pending")],
)
def test_failed_validation_holds_up_only_its_own_stage(deploy, staged, hub, constructs, kind):
    out = staged({"Dev": ["Dev-Api"], "Prod": ["Prod-Api"]})
    violation = {"violatingConstructs": [{"constructPath": path} for path in constructs]}
    report = {"pluginReports": [{"conclusion": "failure", "violations": [violation]}]}
    (out / "validation-report.json").write_text(json.dumps(report))
    deploy("Prod/**", ours=["--stage", "Prod"])
    assert (published()[-1], declared("Prod")) == (("Prod", kind), {"Prod-Api"})


@pytest.mark.parametrize("example", ["crashed-synth", "env-odd", "missing-context"])
def test_an_assembly_in_doubt_protects_what_can_be_read(deploy, cli, hub, synthesized, example):
    out = synthesized(example)
    deploy("**")
    assert cli("publish", out, "--app", "shop", "--pending").status == 0
    assert cli("publish", out, "--app", "shop").refusal()
    assert published() == [("default", "pending")] * 2
    assert declared("default")


def test_one_stages_folder_is_protected_and_drops_nothing(deploy, staged, hub):
    staged({"Dev": ["Dev-Api"], "Prod": ["Prod-Api"]})
    deploy("--app", "cdk.out/assembly-Prod", "**")
    assert (published(), declared("default")) == ([("default", "pending")], {"Prod-Api"})


def test_what_is_deployed_beyond_the_stage_is_protected_under_its_own(deploy, staged, hub):
    staged({"Dev": ["Dev-Api"], "Prod": ["Prod-Api"], "Test": ["Test-Api"]})
    deploy("Prod/**", "Dev/**", ours=["--stage", "Prod"])
    assert published() == [("Dev", "pending"), ("Prod", "pending"), ("Prod", "completed")]
    assert declared("Dev") == {"Dev-Api"}


def test_replace_takes_effect_only_once_the_deploy_has_succeeded(deploy, staged, hub, monkeypatch):
    staged({"App": ["Api"]})
    deploy("**", "--region", "eu-west-1")
    for during, regions in (("exit 1", {"eu-west-1", "us-east-1"}), ("", {"us-east-1"})):
        monkeypatch.setenv("DURING_DEPLOY", during)
        deploy("**", ours=["--replace"])
        assert {key.region for key in open_hub().deployments("shop")[0].declares} == regions


def test_tags_are_merged_and_another_apps_stack_keeps_its_id(deploy, hub, synthesized, project):
    out = synthesized("tags-mixed")
    (project / "cdk.json").write_text(json.dumps({"tags": [{"Key": "team", "Value": "a=b"}]}))
    assert "another app's (Blog and Token)" in deploy("**").stderr
    tags = {stack.target.name: stack.tags for stack in read_assembly(out).stacks}
    assert tags["Untagged"] == tags["EmptyValue"] == {"aws-cdk:app-id": "shop", "team": "a=b"}
    assert tags["Blog"] == {"aws-cdk:app-id": "blog", "team": "a=b"}


def test_a_ready_assembly_is_not_synthesized_again(deploy, calls, hub, project):
    (project / "cdk.out").rename(project / "built")
    deploy("--app", "built", "**")
    assert calls() == [["deploy", "**", "--app", "built"]]
    assert published()[-1] == ("default", "completed")


def test_cdks_profile_and_region_settle_open_environments(
    deploy, cli, ministack, synthesized, project, monkeypatch
):
    cli("create-table")
    keys = "[dev]\naws_access_key_id=099999999999\naws_secret_access_key=test\n"
    (project / "credentials").write_text(keys)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(project / "credentials"))
    synthesized("env-agnostic")
    deploy("--all", "--profile", "dev", "--region", "eu-north-1")
    (deployment,) = open_hub().deployments("shop")
    assert ("099999999999", "eu-north-1") in {key.place for key in deployment.declares}


@pytest.mark.parametrize(
    ("ours", "words"),
    [
        ("--ttl never", "**"),
        ("--deployment a#b", "**"),
        ("--stage Nope", "**"),
        ("--cdk no-such-program", "**"),
        ("", "** --watch"),
        ("", "** --tags team"),
        ("", "** --tags aws-cdk:app-id=blog"),
        ("", "** --profile"),
    ],
)
def test_bad_input_deploys_nothing(deploy, calls, ours, words):
    assert deploy(*words.split(), ours=ours.split()).refusal()
    assert "deploy" not in [call[0] for call in calls()]


def test_a_prompt_is_answered_and_a_cancelled_job_stops_cdk(calls, synthesized, hub):
    synthesized("two-plain")
    env = os.environ | {"DURING_DEPLOY": 'read answer; echo "got $answer"; exec sleep 600'}
    command = [JANITOR, "deploy", "--", "--all"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=env, bufsize=0, **pipes) as job:
        job.stdin.write(b"y\n")
        assert job.stdout.readline() == b"got y\n"
        job.terminate()
        assert job.wait() == 128 + signal.SIGTERM
    assert published() == [("default", "pending")]
