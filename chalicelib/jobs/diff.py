"""`diff`: the stacks that a manifest would orphan, and what deleting them would destroy."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from ..aws.cloud import Cloud, enabled_regions
from ..aws.gateway import Gateway
from ..deployments.editions import moved_out
from ..deployments.platform import platform_kind
from ..errors import AwsError, JanitorError
from ..janitor import Janitor, utc_now
from ..judge.findings.sight import unreadable
from ..judge.inspection import Inspector
from ..model.forecast import ResourceFate
from ..model.manifest import Manifest
from ..model.organization import Account, AccountScan, Gap
from ..model.stack import Place, Stack, StackKey
from ..model.text import listed
from ..parallel import in_parallel
from ..references.index import AccountIndex
from ..scan.listing import scan_place
from ..table.memory import MemoryTable
from .hub import Hub

_AT_ONCE = 16


@dataclass(frozen=True)
class WouldOrphan:
    key: StackKey
    stack_id: str | None = None
    # None when it is unknown, and then `note` says why.
    forecast: tuple[ResourceFate, ...] | None = None
    note: str | None = None


@dataclass(frozen=True)
class Preview:
    compared_with: str  # "hub" or "live"
    orphans: tuple[WouldOrphan, ...]
    # Places in which more orphans could be hiding.
    gaps: tuple[Gap, ...] = ()
    notes: tuple[str, ...] = ()
    # What the manifest speaks for and could not be compared, so that "no orphan" proves nothing.
    blind_to: tuple[str, ...] = ()


def preview_with_hub(hub: Hub, gateway: Gateway, manifest: Manifest) -> Preview:
    """Compare with the copy that the manifest would continue."""
    outlook = hub.outlook(manifest)
    if (instead := outlook.instead) is not None:
        others = f"; choose among {listed(instead)} with --deployment" if instead else ""
        name = f"{manifest.app_id}/{manifest.deployment}"
        never = f"{name} has never published{others}"
        return Preview("hub", (), notes=(never,), blind_to=(name,) if instead else ())
    wanted, dropped = manifest.keys, outlook.dropped
    sight = _Sight(gateway)
    seen = sight.listings({key.place for key in dropped})

    def judge(key: StackKey) -> WouldOrphan | None:
        listing = seen[key.place]
        if isinstance(listing, Gap):
            return WouldOrphan(key, note=listing.reason)
        stack = next((stack for stack in listing if key in stack.keys), None)
        if stack is None:  # Never deployed, or destroyed by hand: there is nothing to leave behind.
            return None
        leaves = stack.app_id in (None, manifest.app_id) and _is_unwanted(stack, wanted)
        return sight.forecast(stack, listing) if leaves else None

    orphans = tuple(filter(None, in_parallel(judge, dropped, _AT_ONCE)))
    kept = (f"copy {copy.number} keeps {listed(copy.stacks)}" for copy in outlook.kept)
    return Preview("hub", orphans, notes=tuple(kept))


def preview_live(gateway: Gateway, manifest: Manifest) -> Preview:
    """Compare with the stacks that carry the app's tag, in the caller's own account."""
    sight = _Sight(gateway)
    account, wanted = sight.own_account, manifest.keys
    gaps = [
        Gap(other, None, f"the credentials are for {account}")
        for other in sorted({key.account for key in wanted} - {account})
    ]
    regions = {key.region for key in wanted if key.account == account}
    try:
        regions.update(enabled_regions(sight.cloud(account).reader(account)))
    except AwsError as error:
        regions.add(gateway.region)
        gaps.append(Gap(account, None, f"only {listed(sorted(regions))} could be read: {error}"))
    candidates, read = [], set()
    for place, listing in sight.listings(Place(account, region) for region in regions).items():
        if isinstance(listing, Gap):
            gaps.append(listing)
        else:
            read.add(place)
            moved = moved_out((stack.key for stack in listing), manifest)
            tagged = (s for s in listing if s.app_id == manifest.app_id and s.key not in moved)
            candidates += [(stack, listing) for stack in tagged if _is_unwanted(stack, wanted)]
    orphans = in_parallel(lambda candidate: sight.forecast(*candidate), candidates, _AT_ONCE)
    note = (
        f"with no hub, this compares with the tagged stacks in {account}, "
        "which may include those of the app's other deployments"
    )
    blind_to = sorted({str(key.place) for key in wanted if key.place not in read})
    orphans.sort(key=lambda orphan: orphan.key)
    return Preview("live", tuple(orphans), tuple(gaps), (note,), tuple(blind_to))


def _is_unwanted(stack: Stack, wanted: frozenset[StackKey]) -> bool:
    return stack.is_root and not platform_kind(stack) and wanted.isdisjoint(stack.keys)


class _Sight:
    """Reads the caller's own account as the caller, and any other through the read role."""

    def __init__(self, gateway: Gateway) -> None:
        self._direct, self._by_role = Cloud(gateway, read_role=None), Cloud(gateway)

    @cached_property
    def own_account(self) -> str:
        return self._direct.caller_arn.split(":")[4]

    def cloud(self, account: str) -> Cloud:
        return self._direct if account == self.own_account else self._by_role

    def listings(self, places: Iterable[Place]) -> Mapping[Place, tuple[Stack, ...] | Gap]:
        def read(place: Place) -> tuple[Stack, ...] | Gap:
            try:
                return scan_place(self.cloud(place.account), place)
            except JanitorError as error:
                return Gap(*place, str(error))

        ordered = sorted(places)
        return dict(zip(ordered, in_parallel(read, ordered, _AT_ONCE), strict=True))

    def forecast(self, stack: Stack, neighbours: tuple[Stack, ...]) -> WouldOrphan:
        # The inspector saves what it reads, so it gets a table that is thrown away.
        janitor = Janitor(table=MemoryTable(), cloud=self.cloud(stack.account))
        scan = AccountScan(Account(stack.account), utc_now(), {stack.region: neighbours})
        inspector = Inspector(janitor, scan, AccountIndex(account=stack.account), lambda _: False)
        inspection = inspector.inspect(stack, fresh=True)
        if inspection.failure:
            return WouldOrphan(stack.key, stack.id, note=unreadable(inspection.failure).message)
        return WouldOrphan(stack.key, stack.id, inspection.forecast)
