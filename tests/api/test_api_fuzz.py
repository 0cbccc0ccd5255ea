"""Whatever a caller sends, the API accepts it or says why not. It never fails."""

import json
import re
from contextlib import contextmanager

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from chalicelib.table.memory import MemoryTable
from tests.support.org import CI, PROD, Org
from tests.support.service import Service

RIVAL = f"arn:aws:sts::{PROD}:assumed-role/ci-other/run-9"
STACKS = f"arn:aws:cloudformation:us-east-1:{PROD}:stack/"

ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)
LONG = st.builds(str.__mul__, st.sampled_from("aé日𝐀"), st.sampled_from([125, 166, 256, 450, 9000]))  # noqa: RUF001
LABEL = st.sampled_from(["shop", "default", "pr-1"]) | LONG | st.text(max_size=5)
STACK = st.sampled_from(["Old", "Gone", "arn:"]) | LABEL | LABEL.map(lambda n: f"{STACKS}{n}/1")
LENGTH = st.sampled_from(["P1D", "PT0.000001S", "-P1D", "P0D", "P999999999D", "P9999999999Y", "7d"])
KEY = st.tuples(st.just(PROD), st.just("us-east-1"), st.sampled_from(["Api", "Old", "Gone"]))
DECLARED = st.fixed_dictionaries(
    {"key": KEY},
    optional={"depends_on": st.lists(KEY, max_size=2), "termination_protection": st.booleans()},
)
MANIFEST = st.fixed_dictionaries(
    {"app_id": LABEL, "stacks": st.lists(DECLARED, max_size=3)},
    optional={
        "deployment": LABEL,
        "kind": st.sampled_from(["pending", "completed", "delete-first", "retirement", "expiry"]),
        "ttl": LENGTH,
        "commit": st.text(),
        "ci_url": st.text(),
    },
)
KEEP = st.fixed_dictionaries({"stack": STACK, "length": LENGTH, "reason": LABEL})


@st.composite
def body_like(draw, valid):
    """Well formed, or with one value of another type, or cut short."""
    fields = draw(valid)
    damage = draw(st.sampled_from(["none", "none", "value", "cut"]))
    if damage == "value":
        fields[draw(st.sampled_from(sorted(fields)))] = draw(ANYTHING)
    text = json.dumps(fields)
    return (text[: draw(st.integers(0, len(text)))] if damage == "cut" else text).encode()


def get(path, **query):
    return st.tuples(
        st.just("GET"), st.just(path), st.fixed_dictionaries({}, optional=query), st.just(b"")
    )


def post(path, valid):
    return st.tuples(st.just("POST"), st.just(path), st.none(), body_like(valid))


REQUEST = st.one_of(
    post("/manifests", MANIFEST),
    post("/keeps", KEEP),
    get("/deployments", app=LABEL, after=LABEL),
    get("/cases", app=LABEL, after=LABEL, all=st.just("true") | LABEL),
    get("/case", stack=STACK),
)


class TableWithKeyLimits(MemoryTable):
    """DynamoDB fails a request whose key is too long, where memory would just find nothing."""

    def get(self, keys):
        keys = list(keys)
        assert all(len(key.sort.encode()) <= 1024 for key in keys)
        return super().get(keys)

    def query(self, partition, *bounds, **more):
        assert all(len(bound.encode()) <= 1024 for bound in bounds)
        return super().query(partition, *bounds, **more)


@contextmanager
def hub_with_an_open_and_a_closed_case():
    org = Org(table=TableWithKeyLimits())
    org.orphan("Gone")
    org.sweep(2)
    org.policy({"approvals": 1})
    org.orphan("Old")
    org.sweep()
    assert (org.case("Gone").state, org.case("Old").state) == ("deleted", "quarantined")
    with pytest.MonkeyPatch.context() as monkeypatch:
        yield Service(org, monkeypatch)


@settings(max_examples=60)
@given(st.lists(st.tuples(REQUEST, st.sampled_from([CI, CI, RIVAL, None])), min_size=6, max_size=9))
@example([(("GET", "/case", {"stack": f"{STACKS}{'é' * 300}/1"}, b""), CI)])
@pytest.mark.slow
def test_every_request_is_answered_or_refused_in_one_short_line(requests):
    with hub_with_an_open_and_a_closed_case() as service:
        for request, caller in requests:
            status, body = service.request(*request, caller=caller)
            assert status in ((200, 400, 403, 404, 409) if caller else (403,)), body
            if status != 200:
                assert re.fullmatch(r".{10,2000}", json.loads(body)["message"])
