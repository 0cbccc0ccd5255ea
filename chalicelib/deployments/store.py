"""Deployments' ledgers, their manifests, and which deployments have a say in each account."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from weakref import WeakValueDictionary

from ..errors import ConflictError
from ..model.manifest import PublishedManifest
from ..table.documents import Documents
from ..table.rows import ANY, LAST, Check, Delete, Key, Put, Row, Table, Write, commit_in_batches
from .ledger import Ledger
from .migrations import ledger_with_copies

DEPLOYMENT = "DEPLOYMENT"
# Rewritten by every publish, so that a deletion can be made conditional on there having been none.
_LAST_PUBLISH = Key("PUBLISH", "last")
# Marks an account until it is next read. Each deployment has its own, so that none contend.
_PUBLISHED_TO = "PUBLISHED_TO"
_LEDGERS = Documents(Ledger, {2: ledger_with_copies})
_MANIFESTS = Documents(PublishedManifest)
_in_use: WeakValueDictionary[Row, Ledger] = WeakValueDictionary()


def load_ledger(table: Table, app_id: str, deployment: str) -> Ledger | None:
    return next(iter(load_ledgers(table, [_key(app_id, deployment)])), None)


def load_ledgers(table: Table, keys: Iterable[Key]) -> list[Ledger]:
    return [_decode(row) for _, row in sorted(table.get(keys).items())]


def all_ledgers(table: Table, app_id: str | None = None) -> list[Ledger]:
    return _LEDGERS.query(table, DEPLOYMENT, f"{app_id}#" if app_id else "")


def ledgers_of_account(table: Table, account: str) -> list[Ledger]:
    pointers = table.query(f"ACCOUNT#{account}")
    return load_ledgers(table, (Key(DEPLOYMENT, pointer.key.sort) for pointer in pointers))


def load_manifest(table: Table, ledger: Ledger, publication_id: str) -> PublishedManifest | None:
    return _MANIFESTS.get(table, _manifest_key(ledger, publication_id))


def save_publication(
    table: Table, before: Ledger, after: Ledger, manifest: PublishedManifest, also: Sequence[Write]
) -> None:
    # Pointers first: one that leads to no claim is harmless, and a claim without one is unseen.
    pointers = [Put(_pointer(after, a), b"", ANY) for a in sorted(after.accounts - before.accounts)]
    named = sorted({stack.key.account for stack in manifest.stacks})
    marks = [Put(Key(_PUBLISHED_TO, f"{account}#{after.name}"), b"", ANY) for account in named]
    commit_in_batches(table, [*pointers, *marks])
    record = _MANIFESTS.put(_manifest_key(after, manifest.publication.id), manifest)
    table.commit([_put(after), record, Put(_LAST_PUBLISH, b"", ANY), *also])


def save_ledger(table: Table, before: Ledger, after: Ledger, also: Sequence[Write] = ()) -> None:
    """Save a change that declares nothing new."""
    unneeded = [Delete(_pointer(after, account)) for account in before.accounts - after.accounts]
    table.commit([_put(after), *unneeded, *also])


def no_publish_since_now(table: Table) -> Check:
    row = table.get([_LAST_PUBLISH]).get(_LAST_PUBLISH)
    return Check(_LAST_PUBLISH, row.etag if row else None)


def accounts_published_to(table: Table) -> set[str]:
    """Since they were last read."""
    return {row.key.sort.partition("#")[0] for row in table.query(_PUBLISHED_TO)}


def unread_publishes(table: Table, account: str) -> list[Row]:
    return table.query(_PUBLISHED_TO, f"{account}#", f"{account}#{LAST}")


def forget_publishes(table: Table, marks: Iterable[Row]) -> None:
    """One by one, so that a mark which was renewed meanwhile stays, and keeps no other."""
    for mark in marks:
        with suppress(ConflictError):
            table.commit([Delete(mark.key, mark.etag)])


@lru_cache(maxsize=64)
def _decode(row: Row) -> Ledger:
    """Shared, because a deployment that spans many accounts is read once for each."""
    return _in_use.get(row) or _in_use.setdefault(row, _LEDGERS.decode(row))


def _put(ledger: Ledger) -> Put:
    return _LEDGERS.put(_key(ledger.app_id, ledger.deployment), ledger, ledger.expires_at)


def _key(app_id: str, deployment: str) -> Key:
    return Key(DEPLOYMENT, f"{app_id}#{deployment}")


def _pointer(ledger: Ledger, account: str) -> Key:
    return Key(f"ACCOUNT#{account}", _key(ledger.app_id, ledger.deployment).sort)


def _manifest_key(ledger: Ledger, publication_id: str) -> Key:
    return Key(f"MANIFEST#{ledger.app_id}#{ledger.deployment}", publication_id)
