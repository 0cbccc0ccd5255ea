"""Whatever a signed request holds, the route answers it and the worker gets past it."""

import base64
import copy
import json
import os
from urllib.parse import parse_qs, urlencode

import pytest
from chalice.test import Client
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from app import app
from chalicelib.demo.slack import SECRET, signed
from chalicelib.handlers import slack as route
from chalicelib.notices.slack.click_store import waiting_clicks
from chalicelib.notices.slack.secret import SlackSecret
from tests.support.slack import ANA, OUTSIDER

one_org_for_all = settings(suppress_health_check=list(HealthCheck))
texts = st.text(st.characters(exclude_categories=()), max_size=120)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
FIELDS = (
    "type user user.id user.username user.team_id team team.id channel channel.id container "
    "message message.ts message.thread_ts actions actions.0 actions.0.action_id actions.0.value "
    "actions.0.selected_option"
)


@pytest.fixture
def asked(org, monkeypatch):
    os.environ["CDK_JANITOR_SLACK_SECRET"] = "slack"
    hub = org.table, SlackSecret("slack", lambda _: SECRET)
    monkeypatch.setattr(route, "_connect", lambda *_: hub)
    org.orphan("Api")
    org.sweep()
    return org


def status_of(body):
    request = signed(body)
    with Client(app) as client:
        return client.http.post("/slack/actions", headers=request.headers, body=body).status_code


def form(payload):
    return urlencode({"payload": payload}).encode()


def changed(payload, field, value):
    *parents, last = (int(step) if step.isdigit() else step for step in field.split("."))
    inner = payload = copy.deepcopy(payload)
    for step in parents:
        inner = inner[step]
    inner[last] = value
    return payload


@one_org_for_all
@given(field=st.sampled_from(FIELDS.split()), value=values)
@example(field="user.username", value="\ud83d")
@example(field="user.id", value="<!channel>")
def test_a_click_with_any_value_in_any_field_is_refused_and_leaves_nothing(asked, field, value):
    click = asked.slack.click(asked.card, "approve", OUTSIDER)
    payload = json.loads(parse_qs(click.body.decode())["payload"][0])
    assert status_of(form(json.dumps(changed(payload, field, value)))) in (200, 400)
    assert asked.work() == ()
    assert (waiting_clicks(asked.table), asked.approvers("Api")) == ([], [])


@one_org_for_all
@given(body=st.binary(max_size=200) | values.map(json.dumps).map(form))
@example(body=b"payload=" + b"[" * 100_000)
@example(body=b"payload=" + b'{"a":' * 40_000)
@example(body=b"payload=" + b"9" * 100_000)
@example(body=b"a=1&" * 60_000)
def test_a_body_that_is_no_click_is_a_bad_request(asked, body):
    assert (status_of(body), waiting_clicks(asked.table)) == (400, [])


def test_a_click_past_the_size_limit_is_a_bad_request(asked):
    body = asked.slack.click(asked.card, "approve", ANA).body
    assert status_of(body + b"&padding=" + b"x" * 300_000) == 400
    assert status_of(body + b"&padding=" + b"x" * 200_000) == 200


def test_a_body_that_api_gateway_encoded_is_verified_as_slack_sent_it(asked):
    click = asked.slack.click(asked.card, "approve", ANA)
    event = {
        "requestContext": {"resourcePath": "/slack/actions", "httpMethod": "POST"},
        "headers": {name.upper(): value for name, value in click.headers.items()},
        "body": base64.b64encode(click.body).decode(),
        "isBase64Encoded": True,
    } | dict.fromkeys(["multiValueQueryStringParameters", "pathParameters", "stageVariables"])
    assert app(event, None)["statusCode"] == 200
    asked.work()
    assert asked.approvers("Api") == [ANA]
