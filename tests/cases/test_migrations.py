"""What format 1 kept only in words comes back as fields. Each case starts from that release's."""

import json
import zlib
from datetime import timedelta

import pytest

from chalicelib.cases.gate import consumers_to_await
from chalicelib.cases.store import OPEN, open_cases
from chalicelib.model.wait import WaitKind
from chalicelib.scan.store import COVERAGE, coverage_of
from chalicelib.steps.delete.attempts import is_stalled, refuse
from chalicelib.steps.suspend.progress import is_wrongly_off
from chalicelib.table.items import key_in
from chalicelib.table.rows import Row
from tests.promises.dump import load_dump
from tests.support.cases import NOW
from tests.support.values import stack

AT = "2027-01-04T10:00:00Z"
API, WEB = stack("Api").id, stack("Web").id


class Released:
    """A table of one row of the release's dump, with some of its fields changed."""

    def __init__(self, partition, naming, **fields):
        dump = load_dump(1)
        keys = map(key_in, dump)
        key = next(key for key in keys if key.partition == partition and naming in key.sort)
        # A large row is kept in parts.
        parts = (i for i in dump if "body" in i and key.sort in "#".join(key_in(i)))
        own = (i["body"]["B"] for i in parts if key_in(i).partition.startswith(partition))
        body = json.loads(zlib.decompress(b"".join(own)))
        assert fields.keys() <= body.keys()
        self.row = Row(key, "1", zlib.compress(json.dumps(body | fields).encode()), format=1)

    def query(self, *_, **__):
        return [self.row]

    def get(self, _):
        return {self.row.key: self.row}


def opened(name="Db", **fields):
    (case,) = open_cases(Released(OPEN, f"/{name}/", **fields))
    return case


def found(code, severity, *subjects):
    return {"code": code, "severity": severity, "message": "So.", "subjects": subjects}


def test_clocks_approvals_keeps_and_suspensions_are_intact():
    approved, kept, off = opened("Db"), opened("Kept"), opened("Off")
    assert approved.approvals
    assert approved.quarantine_ends == approved.clock_started_at + timedelta(days=7)
    assert (kept.keep.decision.reason, kept.wait_kind) == ("still needed", WaitKind.KEEP)
    assert off.switched_off
    assert (off.awaits_suspension, is_wrongly_off(off)) == (False, False)


@pytest.mark.parametrize(
    ("words", "kind"),
    [
        ("tomorrow's allowance: the limit of 25 a day in all is reached", WaitKind.LIMIT),
        ("in-use to clear: tomorrow's allowance uses it.", WaitKind.BLOCK),
        ("busy to clear: Busy.", WaitKind.OPERATION),
        ("busy and in-use to clear: Busy.", WaitKind.BLOCK),
        ("2 more approvals (data-loss)", WaitKind.APPROVAL),
        ("Api and Web to be deleted first", WaitKind.CONSUMERS),
        ("another try: cannot assume cdk-janitor-act", WaitKind.STEP),
        ("another try at 2027-01-04 11:41 UTC: stuck", WaitKind.RETRY),
        ("nothing: someone else deleted it", WaitKind.NOTHING),
    ],
)
def test_a_wait_keeps_its_words_and_gains_its_kind(words, kind):
    case = opened(waiting_for=words)
    assert (case.waiting_for, case.wait_kind) == (words, kind)


def test_a_waived_cycle_still_sends_the_stack_ahead_of_its_members_alone():
    waiver = {
        "code": "cannot-delete",
        "decision": {"by": "ann", "at": AT, "reason": "known"},
        "covers": [f"cannot-delete:cycle with {API}", "cannot-delete:no role"],
    }
    cycle = found("cannot-delete", "review", f"cycle with {API}")
    case = opened(consumers=[API, WEB], waivers=[waiver], findings=[cycle])
    assert (case.cycle, consumers_to_await(case)) == ((API,), [WEB])
    assert case.waivers[0].covers == tuple(waiver["covers"])


def test_signs_of_life_and_a_failed_restoration_are_known_again():
    findings = [found("active", "review", s) for s in ("Worker", "switched on: use of Worker")]
    off = ["Tick (rule): not yet put back: denied"]
    case = opened("Off", findings=findings, switched_off=off)
    assert (case.signs_of_life, is_wrongly_off(case)) == (case.findings[1:], True)


@pytest.mark.parametrize(
    ("last", "may_be_resent", "once_refused"),
    [("deleting", True, "failed"), ("resent", False, "deleting"), ("not-resent", False, "failed")],
)
def test_a_request_in_doubt_is_still_sent_again_only_once(last, may_be_resent, once_refused):
    event = {"number": 9, "at": AT, "action": last, "actor": "cdk-janitor", "detail": ""}
    attempt = {"token": "t", "started_at": AT, "sent": False}
    case = opened(state="deleting", attempt=attempt, history=[event])
    assert (is_stalled(case, NOW), refuse(case, "no", NOW).state) == (may_be_resent, once_refused)


def test_a_gap_gains_its_cause():
    reasons = [
        "cannot assume the member role: sts:AssumeRole failed (AccessDenied): no",
        "cloudformation:DescribeStacks failed (InvalidClientTokenId): no",
        "its templates are still being indexed",
    ]
    gaps = [{"account": "1", "region": None, "reason": r, "kind": "failed"} for r in reasons]
    coverage = coverage_of(Released(COVERAGE, "1111", gaps=gaps), "")
    assert [(gap.role_refused, gap.error_code) for gap in coverage.gaps] == [
        (True, "AccessDenied"),
        (False, "InvalidClientTokenId"),
        (False, None),
    ]
