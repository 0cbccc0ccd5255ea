"""`in-use` and `shared-resource`, for the staying stacks that need something in the tree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...model.finding import Code, Finding, finding
from ...model.text import count, listed
from ...references.index import Dependent

_MOST_STACKS = 3
_REMEDIES = {
    Code.IN_USE: "Deploy without the reference, or keep this stack.",
    Code.SHARED_RESOURCE: "Deleting this stack would remove it for both. "
    "Give it DeletionPolicy Retain here, or waive this and then restore it.",
}


def needed_by_others(dependents: Iterable[Dependent]) -> Iterator[Finding]:
    staying = sorted(
        {dependent for dependent in dependents if not dependent.leaving_root},
        key=lambda dependent: (dependent.label, dependent.how),
    )
    for code, shares in ((Code.IN_USE, False), (Code.SHARED_RESOURCE, True)):
        found = [dependent for dependent in staying if dependent.shares is shares]
        if found:
            subjects = (f"{dependent.stack_id} {dependent.path}" for dependent in found)
            yield finding(code, f"{_sentences(found)} {_REMEDIES[code]}", subjects)


def consumers(dependents: Iterable[Dependent]) -> tuple[str, ...]:
    first = (d.leaving_root for d in dependents if d.orders and not d.shares)
    return tuple(sorted(set(filter(None, first))))


def _sentences(dependents: Iterable[Dependent]) -> str:
    ways: dict[str, list[str]] = defaultdict(list)
    for dependent in dependents:
        ways[dependent.label].append(dependent.how)
    sentences = [f"{label} {listed(hows, 3)}." for label, hows in ways.items()]
    if (more := len(sentences) - _MOST_STACKS) > 0:
        sentences[_MOST_STACKS:] = [f"The same goes for {count(more, 'more stack')}."]
    return " ".join(sentences)
