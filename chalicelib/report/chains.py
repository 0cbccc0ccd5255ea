"""Who holds up whom: stacks that depend on each other, in the order in which they can go."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from ..cases.gate import consumers_to_await
from ..model.case import Case
from ..model.finding import Code
from ..model.stack import ACCOUNT_PATTERN, REGION_PATTERN, STACK_ID, StackKey
from .needs import OpenCase

STAYING, CYCLE = "Staying", "Held by a cycle"

# A subject begins with the dependent's id or, if it is newer than the scan, its name and place.
_BY_NAME = re.compile(
    rf"(?P<name>\S+) \((?P<account>{ACCOUNT_PATTERN})/(?P<region>{REGION_PATTERN})\)"
)


class ChainLink(NamedTuple):
    key: StackKey
    anchor: str = ""  # of its case. A stack that is staying has none.


@dataclass(frozen=True, slots=True)
class Chain:
    # By heading: the stacks that stay, then each step of the deletion.
    columns: Mapping[str, Sequence[ChainLink]]
    users: Mapping[ChainLink, Sequence[ChainLink]]


def chains(cases: Sequence[OpenCase]) -> list[Chain]:
    """In the order of their most pressing case. A case that stands alone is in none."""
    members = {each.case.stack_id: ChainLink(each.key, each.anchor) for each in cases}
    users: dict[ChainLink, list[ChainLink]] = defaultdict(list)
    linked: dict[ChainLink, list[ChainLink]] = defaultdict(list)
    for each in cases:
        used = members[each.case.stack_id]
        ahead = (members[other] for other in consumers_to_await(each.case) if other in members)
        for user in dict.fromkeys([*map(ChainLink, _staying_users(each.case)), *ahead]):
            users[used].append(user)
            linked[used].append(user)
            linked[user].append(used)
    groups = (_take_group(member, linked) for member in members.values())
    return [_in_steps({member: users[member] for member in group}) for group in groups if group]


def _staying_users(case: Case) -> Iterator[StackKey]:
    for block in case.blocks:
        if block.code in (Code.IN_USE, Code.SHARED_RESOURCE):
            for subject in block.subjects:
                if named := STACK_ID.match(subject) or _BY_NAME.match(subject):
                    yield StackKey(named["account"], named["region"], named["name"])


def _take_group(first: ChainLink, linked: dict[ChainLink, list[ChainLink]]) -> list[ChainLink]:
    """Removes, and returns, all that are linked to first by any path."""
    group, frontier = [], [first]
    while frontier:
        if (member := frontier.pop()) in linked:
            group.append(member)
            frontier += linked.pop(member)
    return sorted(group)


def _in_steps(users: Mapping[ChainLink, Sequence[ChainLink]]) -> Chain:
    going = {m: [user for user in ahead if user.anchor] for m, ahead in users.items() if m.anchor}
    order = TopologicalSorter(going)
    with suppress(CycleError):  # It still yields all that the cycle does not hold up.
        order.prepare()
    columns = {STAYING: [member for member in users if not member.anchor]}
    while step := order.get_ready():
        columns[f"Step {len(columns)}"] = sorted(step)
        order.done(*step)
    placed = {member for column in columns.values() for member in column}
    columns[CYCLE] = [member for member in users if member not in placed]
    return Chain({heading: column for heading, column in columns.items() if column}, users)
