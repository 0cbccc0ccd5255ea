"""Finding the stacks that need an orphan. The index nominates them, and live reads decide."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from ..aws.stacks import describe_stack, list_importers
from ..decide.forecast import Forecast
from ..decide.references.exports import exported_outputs
from ..decide.references.stakes import Stake, stakes_of
from ..decide.templates.resolve import Neighbours
from ..errors import AwsError
from ..model.reference import AccountIndex, Dependent, Entry, fingerprint
from ..model.stack import Stack, StackKey, key_of
from ..model.text import listed
from ..store.references import entries_pointing_at
from .index import read_entry
from .janitor import Janitor
from .parallel import Once


class DependentFinder:
    def __init__(
        self,
        janitor: Janitor,
        neighbours: Neighbours,
        index: AccountIndex,
        is_leaving: Callable[[Stack], bool],
    ) -> None:
        self._janitor = janitor
        self._neighbours = neighbours
        self._account = index.account
        self._is_leaving = is_leaving
        self._filed_under = Once(partial(entries_pointing_at, janitor.table))
        self._local: dict[str, list[Entry]] = defaultdict(list)
        for entry in index.entries():
            for key in {reference.key for reference in entry.references}:
                self._local[key].append(entry)

    def find(self, forecast: Forecast) -> list[Dependent]:
        """Raises JanitorError when any read fails."""
        going = {member.stack.id for member in forecast.going_members}
        found = list(self._importers(forecast, going))
        stakes: dict[str, set[Stake]] = defaultdict(set)
        for stake in stakes_of(forecast):
            stakes[stake.reference.key].add(stake)
        for stack_id, entries in self._nominated(stakes).items():
            if stack_id not in going:
                found += self._verified(forecast.tree.root, entries, stakes)
        return found

    def _importers(self, forecast: Forecast, going: set[str]) -> Iterator[Dependent]:
        root = forecast.tree.root
        reader = self._janitor.cloud.reader(root.account)
        own = {key for member in forecast.going_members for key in member.stack.keys}
        imported: dict[StackKey, list[str]] = defaultdict(list)
        for export, output in exported_outputs(forecast.going_members).items():
            for name in list_importers(reader, root.region, export):
                imported[root.key._replace(name=name)].append(output)
        for key in imported.keys() - own:
            scanned = self._neighbours.by_key.get(key)
            # An importer that the scan did not see is newer than the scan, and so is staying.
            importer = self._describe(scanned.id) if scanned else None
            if importer and importer.id in going:
                continue
            leaving_root = self._leaving_root(importer, root) if importer else None
            for output in imported[key]:
                yield Dependent(
                    stack_id=importer.id if importer else str(key),
                    label=str(key),
                    path=output,
                    how=f"imports the export of {output}",
                    leaving_root=leaving_root,
                )

    def _nominated(self, stakes: dict[str, set[Stake]]) -> dict[str, list[Entry]]:
        entries = [entry for key in stakes for entry in self._local.get(key, ())]
        for scope in {stake.reference.scope for group in stakes.values() for stake in group}:
            filed = self._filed_under(scope)
            entries += [e for e in filed if any(r.key in stakes for r in e.references)]
        by_stack = defaultdict(list)
        for entry in entries:
            by_stack[entry.stack_id].append(entry)
        return by_stack

    def _verified(
        self, root: Stack, entries: list[Entry], stakes: dict[str, set[Stake]]
    ) -> list[Dependent]:
        stack_id = entries[0].stack_id
        key = key_of(stack_id)
        dependent = partial(Dependent, stack_id=stack_id, label=str(key))
        try:
            stack = self._describe(stack_id)
        except AwsError as error:
            if key.account == self._account or not _is_shut_out(error):
                raise
            # The account may have closed or left for good, so this must be open to a waiver.
            note = " (as last seen: its account can no longer be read)"
            return [
                dependent(
                    path=stake.reference.source,
                    how=how + note,
                    shares=stake.shares,
                    orders=stake.orders,
                )
                for stake, how in _matches(entries, stakes)
            ]
        if stack is None:
            return []
        current = [entry for entry in entries if entry.fingerprint == fingerprint(stack)]
        if not current:
            reader = self._janitor.cloud.reader(key.account)
            current = [read_entry(reader, stack, self._neighbours, entries)[0]]
        matches = _matches(current, stakes)
        leaving = self._leaving_root(stack, root) if matches else None
        return [
            dependent(
                path=stake.reference.source,
                how=how,
                shares=stake.shares,
                orders=stake.orders,
                leaving_root=leaving,
            )
            for stake, how in matches
        ]

    def _leaving_root(self, stack: Stack, orphan: Stack) -> str | None:
        root = stack if stack.is_root else self._describe(stack.root_id or str(stack.parent_id))
        # A nested stack of the orphan's own gets here only if it is retained, and so stays.
        leaving = root and root.is_root and root.id != orphan.id and self._is_leaving(root)
        return root.id if root and leaving else None

    def _describe(self, stack_id: str) -> Stack | None:
        stack = describe_stack(self._janitor.cloud.reader(key_of(stack_id).account), stack_id)
        return None if stack is None or stack.is_deleted else stack


def _is_shut_out(error: AwsError) -> bool:
    return error.action.startswith("sts:") and error.code == "AccessDenied"


def _matches(entries: Iterable[Entry], stakes: dict[str, set[Stake]]) -> list[tuple[Stake, str]]:
    sources = defaultdict(set)
    for reference in {reference for entry in entries for reference in entry.references}:
        for stake in stakes.get(reference.key, ()):
            if reference.meets(stake.reference):
                sources[stake].add(reference.source)
    return [(stake, f"{stake.how} in {listed(sorted(s), 2)}") for stake, s in sources.items()]
