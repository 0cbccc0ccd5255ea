"""POST /slack/actions, through the Chalice app, with only a table and the secret."""

import json
import os
import subprocess
import sys
import time
from urllib.parse import urlencode

import boto3
import pytest
from chalice.test import Client
from slack_sdk.signature import SignatureVerifier

from app import app
from chalicelib.demo.slack import BOT_TOKEN, SECRET, SIGNING_SECRET, SignedRequest, signed
from chalicelib.handlers import slack as route
from chalicelib.handlers.warm import warm_cloud
from chalicelib.jobs.connect import connect
from chalicelib.notices.slack.click_store import waiting_clicks
from chalicelib.notices.slack.turn import slack_problems
from chalicelib.settings import Settings
from tests.support.slack import ANA


def form(**fields):
    payload = {"type": "block_actions", "user": {"id": ANA}, "actions": [{"action_id": "approve"}]}
    return urlencode({"payload": json.dumps(payload | fields)}).encode()


def with_header(name, value):
    request = signed(form())
    return SignedRequest(request.headers | {name: value}, request.body)


@pytest.fixture
def hub(ministack, slack):
    os.environ.update(CDK_JANITOR_SLACK_SECRET="slack", CDK_JANITOR_SLACK_API_URL=slack.url)
    boto3.client("secretsmanager").create_secret(Name="slack", SecretString=SECRET)
    janitor = connect(Settings.from_environment())
    janitor.table.create()
    route._connect.cache_clear()  # noqa: SLF001
    warm_cloud.cache_clear()
    return janitor


def post(request):
    with Client(app) as client:
        return client.http.post("/slack/actions", headers=request.headers, body=request.body)


def test_a_click_is_stored_with_no_call_to_slack_and_the_next_sweep_applies_it(
    hub, org, slack, capsys
):
    org.table = hub.table
    org.ask(quarantine="0s")
    org.orphan("Api")
    org.sweep()
    slack.calls.clear()
    request = slack.click(org.card, "approve", ANA)
    assert SignatureVerifier(SIGNING_SECRET).is_valid_request(request.body, request.headers)
    response = post(request)
    assert (response.status_code, response.body, slack.calls) == (200, b"", [])
    assert org.approvers("Api") == []
    org.sweep()
    assert (org.deleted, waiting_clicks(hub.table)) == (["Api"], [])
    assert slack_problems(hub) == []
    logged = "".join(capsys.readouterr())
    assert "click_stored" in logged
    assert not any(secret in logged for secret in (BOT_TOKEN, SIGNING_SECRET, "response"))


def test_only_a_fresh_click_that_slack_signed_is_stored(hub):
    stamp, signature = "X-Slack-Request-Timestamp", "X-Slack-Signature"
    unsigned = {"Content-Type": "application/x-www-form-urlencoded"}
    expected = [
        (401, SignedRequest(unsigned, form())),
        (401, signed(form(), secret="another")),
        (401, SignedRequest(signed(form()).headers, form(user={"id": "U0OTHER"}))),
        (401, signed(form(), at=time.time() - 400)),
        (401, signed(form(), at=time.time() + 400)),
        (401, with_header(stamp, "9" * 400)),
        (401, with_header(stamp, "soon")),
        (401, with_header(signature, "v0=é")),
        (400, signed(b"payload=%7B")),
        (400, signed(b"payload=%5B%5D")),
        (400, signed(form(actions=[]))),
        (400, signed(form(user=None))),
        (200, signed(b"ssl_check=1")),
        (200, signed(form(type="shortcut"))),
    ]
    assert [post(request).status_code for _, request in expected] == [s for s, _ in expected]
    assert waiting_clicks(hub.table) == []
    assert post(signed(form(team=None))).status_code == 200
    assert [click.user for click in waiting_clicks(hub.table)] == [ANA]


@pytest.mark.parametrize(
    ("setting", "value", "status"),
    [("SLACK_SECRET", "", 401), ("SLACK_SECRET", "mistyped", 503), ("TABLE", "mistyped", 503)],
)
def test_a_click_that_could_not_be_stored_is_not_acknowledged(hub, setting, value, status):
    os.environ[f"CDK_JANITOR_{setting}"] = value
    assert post(signed(form())).status_code == status


def test_storing_a_click_loads_none_of_the_slow_libraries():
    script = "import sys, app, chalicelib.handlers.clicks; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"pydantic", "slack_sdk", "yaml"}.isdisjoint(loaded)
