"""Do the histories bite? `python -m tests.promises.sabotage` removes one guard at a time."""

import sys
from contextlib import ExitStack
from datetime import timedelta
from unittest.mock import patch

from chalicelib.cases import gate, lifecycle
from chalicelib.deployments import copies, editions, recording
from chalicelib.jobs import advance, publish
from chalicelib.judge import dependents
from chalicelib.judge.findings import provenance
from chalicelib.judge.trail import lookup
from chalicelib.policy import brakes
from chalicelib.policy.controls import Pauses
from chalicelib.policy.store import Controls
from chalicelib.references import entry
from chalicelib.scan import freshness
from chalicelib.steps import commit
from tests.promises.machine import Histories, play

_MOST_HISTORIES = 2000


def _without(*owners_and_names, result):
    return [patch.object(*pair, lambda *_, **__: result) for pair in owners_and_names]


SABOTAGE = {
    "a late publish drops": _without((editions, "_is_late"), result=False),
    "the quarantine and approvals are skipped": _without((gate, "_clock_and_approvals"), result=()),
    "nothing restarts a case": _without((lifecycle, "_cause_to_restart"), result=None),
    "every publisher is listed": _without((provenance, "matches_any"), result=True),
    "a pause holds nothing": _without((Pauses, "holding"), result=None),
    "limits count nothing": _without((brakes.Brakes, "allowances"), result=()),
    "the window is always open": _without((gate, "window_opens"), result=None),
    "consumers are not awaited": _without((gate, "consumers_to_await"), result=[]),
    "other accounts' references are lost": _without((dependents, "entries_pointing_at"), result=[]),
    "the commit ignores pauses and edits": [patch.object(Controls, "unchanged", ())],
    "the commit ignores publishes": [
        *_without((commit, "_no_publish_bears_on"), result=[]),
        *_without((publish, "_release"), result=[]),
    ],
    "reads stay fresh for a day": [patch.object(freshness, "READ_WITHIN", timedelta(days=1))],
    "only the list of accounts need be fresh": [
        patch.object(freshness, "wanted_accounts", lambda *_: [])
    ],
    "a publish brings no new read": _without((advance, "read_what_was_published_to"), result=None),
    "one commit's lists drop each other": _without((copies, "_is_apart"), result=False),
    "a list that comes back is no copy": _without((recording, "returning"), result=None),
    "any copy will do": _without((copies, "_points_to"), result=True),
    "a swap is taken for a rename": _without((provenance, "_contested"), result=()),
    "pipelines go unseen": _without((entry, "deployed_by_pipelines"), result=()),
    "the trail is not read": [patch.object(lookup, "with_events", lambda trail, *_: trail)],
    "a ttl never runs out": _without((editions, "_ttl"), result=None),
    "a setback is put off for ever": _without(
        (gate, "_another_try"), result=gate.Wait(gate.WaitKind.RETRY, "ever")
    ),
}


def _histories_until_noticed(patches):
    with ExitStack() as stack:
        for each in patches:
            stack.enter_context(each)
        try:
            play(_MOST_HISTORIES, 0, shrink=False)
        except AssertionError as error:
            return Histories.histories["histories"] + 1, str(error)[:60]
    return None


if __name__ == "__main__":
    noticed = []
    for name in sys.argv[1:] or SABOTAGE:
        noticed.append(_histories_until_noticed(SABOTAGE[name]))
        print(f"{name}: {noticed[-1] or 'NOT NOTICED'}", flush=True)
    sys.exit(not all(noticed))
