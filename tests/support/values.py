"""Short ways to build the values that pure decisions take."""

from datetime import timedelta

from chalicelib.deployments.ledger import Ledger
from chalicelib.deployments.recording import record
from chalicelib.model.manifest import DeclaredStack, Kind, Manifest
from chalicelib.model.stack import APP_ID_TAG, Stack, StackKey
from tests.support.clock import MONDAY_MORNING

ACCOUNT = "111111111111"
REGION = "us-east-1"
CI = f"arn:aws:iam::{ACCOUNT}:role/ci"


def minute(number):
    return MONDAY_MORNING + timedelta(minutes=number)


def key(name):
    """Of "Api", or of "Api@eu-west-1"."""
    name, _, region = name.partition("@")
    return StackKey(ACCOUNT, region or REGION, name)


def stack(name, app="shop", **fields):
    account, region, name = key(name)
    defaults = {
        "id": f"arn:aws:cloudformation:{region}:{account}:stack/{name}/1",
        "status": "CREATE_COMPLETE",
        "created": minute(-1000),
        "tags": {APP_ID_TAG: app} if app else {},
    }
    return Stack(account=account, region=region, name=name, **defaults | fields)


def published(ledger, names, kind=Kind.COMPLETED, at=None, ttl=None):
    """The ledger after one more manifest, by default a minute after the last."""
    at = at or (ledger.last_published.published_at + timedelta(minutes=1))
    stacks = tuple(DeclaredStack(key(name)) for name in names.split())
    manifest = Manifest(app_id=ledger.app_id, stacks=stacks, kind=kind, ttl=ttl)
    return record(ledger, manifest, CI, at.isoformat(), at)


def ledger_after(*manifests, app="shop", deployment="default"):
    """One manifest a minute, from minute 0: "A B", or "pending: A B" for another kind."""
    ledger = Ledger(app_id=app, deployment=deployment, owner=CI)
    for number, manifest in enumerate(manifests):
        kind, _, names = manifest.rpartition(":")
        ledger = published(ledger, names, Kind(kind or Kind.COMPLETED), minute(number))
    return ledger
