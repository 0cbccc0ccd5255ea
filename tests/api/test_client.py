"""The CLI's signed requests, as a server of our own on loopback receives them."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from botocore.httpsession import URLLib3Session

from chalicelib.aws import signed_http
from chalicelib.cli.connect import open_hub
from chalicelib.demo.emulator import HOST

EMPTY = (200, {})
HANG_UP = None
RETIRE = ("retire", "--app", "shop", "--deployment", "pr-1", "--copy", "1")


@pytest.fixture
def api(monkeypatch):
    """Gives its `replies` in turn, and keeps the `requests`."""
    state = SimpleNamespace(replies=[], requests=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            state.requests.append(self)
            status, body = state.replies.pop(0)
            if status is HANG_UP:
                return
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        do_POST = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    monkeypatch.setattr(signed_http, "_PAUSES", (0, 0))
    with HTTPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        os.environ["CDK_JANITOR_URL"] = f"http://{HOST}:{server.server_port}/api/"
        yield state
        server.shutdown()


def test_requests_are_signed_with_the_profile_that_was_asked_for(api, tmp_path):
    (tmp_path / "keys").write_text("[ci]\naws_access_key_id=CIKEY\naws_secret_access_key=dummy\n")
    os.environ["AWS_SHARED_CREDENTIALS_FILE"] = str(tmp_path / "keys")
    api.replies = [EMPTY]
    assert open_hub("ci").deployments("my shop+1") == ()
    (request,) = api.requests
    assert request.path == "/api/deployments?app=my%20shop%2B1&in_force=true"
    assert "Credential=CIKEY/" in request.headers["Authorization"]


def test_the_region_is_the_urls_and_not_the_callers(monkeypatch):
    sent = []

    def keep(_session, request):
        sent.append(request)
        return SimpleNamespace(status_code=200, content=b"{}")

    monkeypatch.setattr(URLLib3Session, "send", keep)
    os.environ["CDK_JANITOR_URL"] = "https://abc.execute-api.eu-west-2.example.invalid/api"
    open_hub().cases()
    assert "/eu-west-2/execute-api/" in sent[0].headers["Authorization"]


@pytest.mark.parametrize(
    "url",
    [
        "hub.example.invalid",
        "http://hub.example.invalid/api",
        "https://",
        "https://[",
        "https://a:b",
    ],
)
def test_an_address_that_is_unusable_or_not_private_is_refused(cli, url, monkeypatch):
    monkeypatch.setattr(URLLib3Session, "send", lambda *_: pytest.fail("it was sent"))
    os.environ["CDK_JANITOR_URL"] = url
    assert "CDK_JANITOR_URL" in cli("cases").refusal()


def test_a_read_is_repeated_after_a_failure_and_a_keep_only_after_a_throttle(api, cli):
    api.replies = [(502, {}), (429, {}), EMPTY]
    assert cli("cases", "--json").json == {"cases": [], "gaps": []}
    api.replies = [(429, {}), (504, {"message": "Endpoint request timed out"}), EMPTY]
    refusal = cli("keep", "Old", "--for", "3d", "--reason", "needed").refusal(1)
    assert "answered 504 (Endpoint request timed out)" in refusal
    assert api.replies == [EMPTY]


@pytest.mark.parametrize("status", [409, 429, 500, 502, 504, HANG_UP])
def test_a_publish_is_sent_again_under_the_same_key(api, cli, status):
    unknown = (404, {"error": "NotFoundError", "message": "never published"})
    api.replies = [(status, {}), (status, {}), unknown, unknown]
    for _ in range(2):
        assert "never published" in cli(*RETIRE).refusal()
    *tries, another = (request.headers["Idempotency-Key"] for request in api.requests)
    assert (len(tries), len(set(tries)), another in tries) == (3, 1, False)


def test_a_publish_that_keeps_failing_gives_up_and_says_why(api, cli):
    api.replies = [(409, {"error": "ConflictError", "message": "others kept winning"})] * 3
    assert "others kept winning" in cli(*RETIRE).refusal(1)


@pytest.mark.parametrize(
    ("reply", "status", "words"),
    [
        ((403, {"Message": "User: x is not authorized"}), 1, "execute-api:Invoke"),
        ((403, {"message": "Bad signature.\n\nx-amz-security-token:SECRET"}), 1, "Bad signature"),
        ((413, b"too long"), 2, "at most 5 MB"),
        ((404, b"<html>"), 1, "answered 404"),
        ((200, b"<html>"), 1, "reply cannot be read"),
        ((404, {"error": "NotFoundError", "message": "never published"}), 2, "never published"),
    ],
)
def test_whatever_comes_back_is_one_line_and_never_a_token(api, cli, reply, status, words):
    api.replies = [reply]
    line = cli(*RETIRE).refusal(status)
    assert words in line
    assert "SECRET" not in line


def test_a_hub_that_cannot_be_reached_is_one_line(api, cli):
    os.environ["CDK_JANITOR_URL"] = os.environ["AWS_ENDPOINT_URL"]  # our own closed port
    assert "cannot call the hub" in cli("cases").refusal(1)
