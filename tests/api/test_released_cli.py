"""The CLI of 0.1.0 against this hub. Its requests were recorded, and are never recorded again."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import TypeAdapter

from tests.support.resources import FIXTURES

# What its decoder takes, but with no defaults: a key that is left out would mislead it.
Keys = list[tuple[str, str, str]]


@dataclass
class Publication:
    id: str
    kind: Literal["pending", "completed", "delete-first", "retirement", "expiry"]
    digest: str
    stack_count: int
    publisher: str
    began_at: datetime
    published_at: datetime
    commit: str | None
    ci_url: str | None


@dataclass
class Receipt:
    app_id: str
    deployment: str
    publication: Publication
    declared: int
    added: Keys
    dropped: Keys
    mass_drop: str | None
    late: bool
    expires_at: datetime | None
    released: list[str]
    deleting: list[str]


@dataclass
class Deployment:
    app_id: str
    deployment: str
    owner: str
    declared: int
    pending: int
    silent: bool
    expires_at: datetime | None
    history: list[Publication]
    declares: Keys


@dataclass
class Page:
    deployments: list[Deployment]
    after: str | None


def test_its_requests_are_taken_and_it_can_read_the_replies(service):
    def replay(request):
        path, body = request["path"], request["body"].encode()
        status, reply = service.request(request["method"], path, request["query"], body)
        assert status == 200, reply
        kind = Receipt if path == "/manifests" else Page
        return TypeAdapter(kind).validate_json(reply, strict=True)

    commands = json.loads((FIXTURES / "api/requests-0.1.0.json").read_text())
    first, stage, pending, second, retired, listed = (
        [replay(request) for request in command["requests"]] for command in commands
    )
    assert [(r.publication.kind, len(r.added)) for r in first] == [("pending", 7), ("completed", 0)]
    # With --stage it first asks what each deployment declares.
    assert [len(deployment.declares) for deployment in stage[0].deployments] == [7]
    assert (stage[1].expires_at - stage[1].publication.published_at).days == 14
    assert pending[0].dropped == []
    assert [r.dropped for r in second] == [[], [("333333333333", "eu-west-1", "shop-named")]]
    assert len(retired[0].dropped) == 3
    assert {d.deployment: d.declared for d in listed[0].deployments} == {"default": 6, "dev": 0}
