"""The API's routes, through the CLI's own client where it can express the request."""

import json
from dataclasses import replace
from datetime import timedelta

import pytest
from chalice.test import Client

from app import app
from chalicelib.api import wire
from chalicelib.api.shapes import case_shape
from chalicelib.cases.decisions import RefusedError
from chalicelib.cases.store import save_case
from chalicelib.cli.as_json import case_in_full_json, case_list_json
from chalicelib.errors import AwsError, BadInputError, ForbiddenError, NotFoundError
from chalicelib.handlers import invocation
from chalicelib.jobs.hub import TableHub
from chalicelib.judge.record_store import load_record
from chalicelib.model.finding import Code, finding
from chalicelib.model.manifest import DeclaredStack, Kind, Manifest
from chalicelib.model.stack import StackKey
from installer.bundle import PROJECT
from tests.support.org import CI, PROD

RIVAL = f"arn:aws:sts::{PROD}:assumed-role/ci-other/run-9"
API = {"key": [PROD, "us-east-1", "Api"]}


def stacks(number, name="S"):
    keys = (StackKey(PROD, "us-east-1", f"{name}{n}") for n in range(number))
    return tuple(DeclaredStack(key) for key in keys)


def refusal(service, body, caller=CI):
    sent = body if isinstance(body, bytes) else json.dumps(body).encode()
    status, reply = service.request("POST", "/manifests", body=sent, caller=caller)
    assert service.hub().deployments() == ()
    return status, json.loads(reply)["message"]


def test_the_api_gives_the_answers_that_the_table_gives(org, service):
    org.policy({"approvals": 1})
    org.deploy("Api dev/Api Old dev/Older", "Süd / 日本+1", ttl=timedelta(days=3))
    org.deploy("Api dev/Api", "Süd / 日本+1", commit="abc", ttl=timedelta(days=3))
    org.orphan("Other", "blog")
    org.sweep()
    remote, app_id = service.hub(), "Süd / 日本+1"

    def local():
        return TableHub(org.janitor())

    assert remote.deployments() == local().deployments()
    assert remote.deployments(app_id) == local().deployments(app_id)
    assert case_in_full_json(remote.explain("Old")) == case_in_full_json(local().explain("Old"))
    assert case_list_json(remote.cases()) == case_list_json(local().cases())
    assert [(case.forecast, case.history) for case in remote.cases().cases] == [((), ())] * 3
    assert [case.key.name for case in remote.cases("blog").cases] == ["Other"]


def test_another_role_protects_what_it_names_and_can_drop_nothing_of_the_owners(org, service):
    first = Manifest(app_id="shop", stacks=stacks(2))
    end = replace(first, stacks=(), kind=Kind.RETIREMENT)
    service.hub().publish(first)
    with pytest.raises(ForbiddenError, match=r"role/ci-deploy, not to .*role/ci-other"):
        service.hub(RIVAL).publish(end)
    for change in (
        replace(first, stacks=stacks(1)),
        replace(first, stacks=stacks(1), replace=True),
    ):
        assert service.hub(RIVAL).publish(change).dropped == ()
    with pytest.raises(ForbiddenError, match="copy 1 of shop/default belongs to"):
        service.hub(RIVAL).publish(replace(end, copy=1))
    assert service.hub(RIVAL).publish(end).dropped == ()
    another_session = CI.replace("run-1", "run-2")
    receipt = service.hub(another_session).publish(end)
    assert len(receipt.dropped) == 2


def test_a_keep_and_a_release_are_recorded_under_the_caller(org, service):
    org.orphan("Old Back")
    org.sweep()
    kept = service.hub(RIVAL).keep("Old", timedelta(days=30), "still needed")
    assert (kept.state, org.audit("Old")[-1].actor) == ("kept", RIVAL)
    again = Manifest(app_id="shop", stacks=(DeclaredStack(org.key("Back")),), kind=Kind.PENDING)
    assert service.hub().publish(again).released == (org["Back"].id,)
    assert len(service.hub().cases(all_closed=True).cases) == 2


@pytest.mark.parametrize(
    "path", ["/manifests", "/outlook", "/keeps", "/deployments", "/cases", "/case", "/home"]
)
def test_every_route_but_slacks_needs_a_signed_caller(service, path):
    ((method, route),) = app.routes[path].items()
    assert route.authorizer.to_swagger()["x-amazon-apigateway-authtype"] == "awsSigv4"
    body = json.dumps({"app_id": "shop", "stacks": [API]}).encode()
    assert service.request(method, path, body=body, caller=None)[0] == 403
    assert service.hub().deployments() == ()


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"app_id": "shop", "stacks": [API], "publisher": RIVAL}, "publisher"),
        ({"app_id": "shop", "stacks": [API], "pending": True}, "pending"),
        ({"app_id": "shop", "stacks": [API | {"dependsOn": []}]}, "stacks.0.dependsOn"),
        ({"app_id": "shop", "stacks": [], "kind": "expiry"}, "only a ttl"),
        ({"app_id": "shop", "stacks": []}, "no stacks"),
        ({"app_id": "shop"}, "stacks"),
        ({"app_id": "a#b", "stacks": [API]}, "not a usable app id"),
        ({"app_id": "shop", "stacks": [{"key": ["1", "us-east-1", "A"]}]}, "not a valid account"),
        ({"app_id": "shop", "stacks": [API], "ttl": 14}, "ttl"),
        ({"app_id": "shop", "stacks": [API] * 5001}, "at most 5,000 stacks"),
        ({"app_id": "shop", "stacks": [API], "commit": "x" * 5_000_000}, "at most 5 MB"),
        ([], "body"),
        (b"", "body"),
        (b"[" * 100_000, "body"),
        (b'{"app_id": "\\ud800", "stacks": []}', "body"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_server_itself_refuses_a_bad_manifest(service, body, words):
    status, message = refusal(service, body)
    assert (status, words in message, len(message) < 400) == (400, True, True), message


def test_the_client_refuses_an_oversized_manifest_without_sending_it(service):
    many = stacks(5000, "N" * 120)
    tangled = tuple(replace(s, depends_on=tuple(d.key for d in many[:6])) for s in many)
    with pytest.raises(BadInputError, match="at most 5 MB"):
        service.hub().publish(Manifest(app_id="shop", stacks=tangled))
    assert service.largest_reply == 0
    assert len(service.hub().publish(Manifest(app_id="shop", stacks=many)).added) == 5000


def test_errors_keep_their_class_and_their_words(org, service, monkeypatch):
    with pytest.raises(NotFoundError, match="there is no case for 'Nothing'"):
        service.hub().explain("Nothing")
    with pytest.raises(BadInputError, match="1 to 400 bytes"):
        service.hub().explain("x" * 600)

    def throttled(*_, **__):
        raise AwsError("dynamodb:Query", "Throttled", "slow down")

    monkeypatch.setattr(org.table, "query", throttled)
    with pytest.raises(AwsError) as raised:
        service.hub().deployments()
    assert (raised.value.code, raised.value.detail) == ("Throttled", "slow down")


def test_keeping_a_deleted_stack_is_a_refusal_and_not_a_failure_of_the_hub(org, service):
    org.orphan("Old")
    org.sweep(2)
    body = json.dumps({"stack": "Old", "length": "P1D", "reason": "late"}).encode()
    assert service.request("POST", "/keeps", body=body)[0] == 409
    with pytest.raises(RefusedError, match="is deleted, so it cannot be kept"):
        service.hub().keep("Old", timedelta(days=1), "late")


@pytest.mark.parametrize(
    ("method", "path", "query", "status"),
    [
        ("POST", "/manifests", {"kind": "pending"}, 400),
        ("GET", "/deployments", {"app_id": "shop"}, 400),
        ("GET", "/cases", {"all": "True"}, 400),
        ("GET", "/case", {}, 400),
        ("GET", "/cases", {"all": "false", "X-Amz-Signature": "presigned"}, 200),
    ],
)
def test_a_parameter_is_obeyed_or_refused_and_never_ignored(service, method, path, query, status):
    body = json.dumps({"app_id": "shop", "stacks": [API]}).encode()
    assert service.request(method, path, query, body)[0] == status
    assert service.hub().deployments() == ()


def test_no_answer_holds_a_saved_template_or_a_parameters_value(org, service):
    queue = {"Type": "AWS::SQS::Queue", "Properties": {"KmsMasterKeyId": {"Ref": "Key"}}}
    template = {
        "Metadata": {"Note": "private-template"},
        "Parameters": {"Key": {"Type": "String"}},
        "Resources": {"Queue": queue, "Odd": {"Type": "Odd::New::Type"}},
    }
    org.gateway.on("sqs:GetQueueAttributes", lambda _: {"Attributes": {}})
    org.create("Old", template=template, parameters={"Key": "private-value"})
    org.orphan("Old")
    org.sweep()
    saved = repr(load_record(org.table, org["Old"].id))
    assert ("private-template" in saved, "private-value" in saved) == (True, True)
    hub = service.hub()
    answers = [hub.cases(all_closed=True), hub.explain("Old"), hub.deployments("shop")]
    answers.append(hub.keep("Old", timedelta(days=1), "still needed"))
    assert "private-" not in repr(answers)


def test_thousands_of_cases_arrive_whole_in_replies_that_lambda_can_send(org, service):
    org.policy({"approvals": 1})
    org.orphan("Old")
    org.sweep()
    case = org.case("Old")
    wordy = replace(case, history=(), findings=(finding(Code.NOT_CHECKED, '"é"' * 400),))
    for number in range(2500):
        save_case(org.table, None, replace(wordy, stack_id=f"{case.stack_id}{number}"))
    listed = service.hub().cases().cases
    assert len({case.stack_id for case in listed}) == len(listed) == 2501
    assert (
        sum(len(wire.encode(case_shape(case))) for case in listed)
        > 6_000_000
        > service.largest_reply
    )


def test_a_change_between_two_pages_hides_no_other_entry(org, service, monkeypatch):
    monkeypatch.setattr(wire, "PAGE_BYTES", 1)
    for app_id in "abcdef":
        org.publish("Api", app_id)
    views = TableHub(org.janitor()).deployments()
    assert service.hub().deployments() == views
    first = json.loads(service.request("GET", "/deployments")[1])
    org.retire("a")
    second = json.loads(service.request("GET", "/deployments", {"after": first["after"]})[1])
    assert [view["app_id"] for page in (first, second) for view in page["deployments"]] == [
        "a",
        "b",
    ]


@pytest.mark.filterwarnings("ignore:IAMAuthorizer is not")
def test_chalices_own_client_reaches_the_routes_and_is_refused_for_want_of_an_identity():
    invocation._connected.cache_clear()  # noqa: SLF001 - a cold start
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    with Client(app, project_dir=str(PROJECT)) as client:
        assert client.http.get("/cases").json_body["error"] == "ForbiddenError"
        assert client.http.post("/slack/actions", headers=form, body=b"a=b").status_code == 401


def test_the_manifest_in_the_manual_is_accepted(service):
    manual = (PROJECT / "docs/api.md").read_text(encoding="utf-8")
    example = manual.partition("```json")[2].partition("```")[0]
    status, reply = service.request("POST", "/manifests", body=example.encode())
    assert (status, json.loads(reply)["declared"]) == (200, 2)
