"""The whole story with the real CDK CLI, deploying to the emulator."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import boto3

from chalicelib.demo.emulator import HUB_ACCOUNT, REGION
from tests.support.cdk import git, real_cdk

# It sets no app id. Its stacks name no environment, and one lies in a Stage.
APP = """
const cdk = require('aws-cdk-lib');
require('fs').appendFileSync('steps', 'synth ');
const app = new cdk.App();
function stack(scope, id, tags) {
  if (app.node.tryGetContext('without')?.split(',').includes(id)) return;
  new cdk.aws_sns.Topic(new cdk.Stack(scope, id, { tags }), 'Topic');
}
stack(app, 'Api', { tier: 'web' });
stack(app, 'Db');
stack(new cdk.Stage(app, 'Prod'), 'Worker');
"""
POLICY = """
rules:
  - name: at-once
    action: delete
    quarantine: 1s
    approvals: 0
    publishers: ["{publisher}"]
"""
JANITOR = Path(sys.executable).with_name("cdk-janitor")
TOPIC = json.dumps({"Resources": {"Topic": {"Type": "AWS::SNS::Topic"}}})


def set_up_the_janitor(cli, project):
    publisher = boto3.client("sts").get_caller_identity()["Arn"]
    (project / "policy.yaml").write_text(POLICY.format(publisher=publisher))
    for command in ("create-table", "policy apply policy.yaml", "init --app shop"):
        assert cli(*command.split()).status == 0


def live():
    return {
        stack["StackName"]: {tag["Key"]: tag["Value"] for tag in stack.get("Tags", ())}
        for stack in boto3.client("cloudformation").describe_stacks()["Stacks"]
        if stack["StackStatus"] != "DELETE_COMPLETE"
    }


def see_it_deleted(cli, name):
    (case,) = cli("sweep", "--json").json["cases"]
    assert (case["stack_name"], case["state"]) == (name, "quarantined")
    assert name in live()
    # CDK passes a service role, which the emulator forgets. That is all there is to find.
    assert [finding["code"] for finding in case["findings"]] == ["cannot-delete"]
    assert cli("waive", name, "cannot-delete", "--reason", "emulator").status == 0
    assert cli("approve", name, "--yes").status == 0
    time.sleep(1)  # the quarantine
    (case,) = cli("sweep", "--json").json["cases"]
    assert case["state"] == "deleted", case["waiting_for"]


def test_a_stack_removed_from_an_app_leaks_and_the_janitor_deletes_it_alone(
    ministack, cli, project, installer_environment
):
    cdk = real_cdk(project, installer_environment=installer_environment)
    (project / "cdk.json").unlink()
    cdk("bootstrap", f"aws://{HUB_ACCOUNT}/{REGION}")
    (project / "app.js").write_text(APP)
    settings = {
        "app": "node app.js",
        "build": "printf 'build ' >> steps",
        "tags": [{"Key": "stored", "Value": "would replace every tag, unless overridden"}],
        "context": {"@aws-cdk/core:explicitStackTags": True},
    }
    (project / "cdk.json").write_text(json.dumps(settings))
    boto3.client("cloudformation").create_stack(StackName="Bystander", TemplateBody=TOPIC)
    set_up_the_janitor(cli, project)

    def deploy(*more):
        words = ("**", "--require-approval", "never", "--tags", "team=a", "--concurrency", "3")
        done = cdk.run(JANITOR, "deploy", "--", *words, *more, CDK_JANITOR_TABLE="cdk-janitor")
        assert "Unknown option" not in done.stdout + done.stderr
        return done.stderr

    assert "as completed: 3 stacks" in deploy()
    assert (project / "steps").read_text() == "build synth "
    ours = {"aws-cdk:app-id": "shop", "team": "a"}
    staying = {"Api": ours | {"tier": "web"}, "Db": ours, "Bystander": {}, "CDKToolkit": {}}
    assert live() == staying | {"Prod-Worker": ours}

    assert "Dropped 1 stack" in deploy("-c", "without=Worker")
    assert "Prod-Worker" in live(), "CDK itself leaves the removed stack running"

    see_it_deleted(cli, "Prod-Worker")
    assert live() == staying


COPIES = """
const cdk = require('aws-cdk-lib');
const app = new cdk.App();
const env = app.node.getContext('env');
for (const id of ['Shared', `${env}-Api`, ...(env === 'Dev' ? ['Dev-Old'] : [])]) {
  new cdk.aws_sns.Topic(new cdk.Stack(app, id), 'Topic');
}
"""


def test_dev_and_prod_share_a_name_and_a_removal_from_dev_deletes_that_stack_alone(
    ministack, cli, project, installer_environment
):
    cdk = real_cdk(project, installer_environment=installer_environment)
    (project / "cdk.json").unlink()
    cdk("bootstrap", f"aws://{HUB_ACCOUNT}/{REGION}")
    (project / "cdk.json").write_text(json.dumps({"app": "node app.js"}))
    set_up_the_janitor(cli, project)
    git(project, "init")

    def commit(source):
        (project / "app.js").write_text(source)
        git(project, "add", "app.js", "cdk.json")
        git(project, "commit", "--message", "Change the app")

    def deploy(env, image):
        words = ("--all", "--require-approval", "never", "--concurrency", "3")
        context = ("-c", f"env={env}", "-c", f"imageTag={image}")
        table = {"CDK_JANITOR_TABLE": "cdk-janitor"}
        return cdk.run(JANITOR, "deploy", "--", *words, *context, **table).stderr

    commit(COPIES)
    deploy("Dev", 1)
    assert "Kept another copy" in deploy("Prod", 2)
    assert cli("sweep", "--json").json["cases"] == []
    commit(COPIES.replace("['Dev-Old']", "[]"))
    assert "Dropped 1 stack" in deploy("Dev", 3)
    see_it_deleted(cli, "Dev-Old")
    assert live().keys() == {"Shared", "Dev-Api", "Prod-Api", "CDKToolkit"}


def test_ctrl_d_at_the_approval_prompt_completes_nothing(
    ministack, cli, project, installer_environment
):
    cdk = real_cdk(project, installer_environment=installer_environment)
    (project / "topic.json").write_text(TOPIC)
    stack = {
        "type": "aws:cloudformation:stack",
        "environment": f"aws://{HUB_ACCOUNT}/{REGION}",
        "properties": {"templateFile": "topic.json"},
    }
    manifest = {"version": "36.0.0", "artifacts": {"Api": stack}}
    (project / "manifest.json").write_text(json.dumps(manifest))
    cli("create-table")

    def answer(keys):
        words = ["deploy", "--app", "shop", "--", "--app", ".", "--require-approval", "any-change"]
        ours, theirs = os.openpty()
        terminal = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        with subprocess.Popen([JANITOR, *words], env=cdk.env | {"CI": "false"}, **terminal) as job:
            os.close(theirs)
            screen = b""
            while b"(y/n)" not in screen:
                screen += os.read(ours, 4096)
            os.write(ours, keys)
            with suppress(OSError):  # how Linux says that the other side has closed
                while os.read(ours, 4096):
                    pass
        os.close(ours)
        (deployment,) = cli("deployments", "--json").json["deployments"]
        return job.returncode, deployment["history"][0]["kind"]

    assert answer(b"\x04") == (0, "pending")
    assert answer(b"y\n") == (0, "completed")
