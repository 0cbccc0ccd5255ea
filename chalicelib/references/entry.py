"""A stack's entry in the reference index."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..model.stack import LiveResource, Stack
from ..resources.templates.parse import Template, mapping
from ..resources.templates.resolve import Neighbours, Resolver
from .holdings import Holding, holdings_of, identifying_properties
from .index import IndexEntry, Unresolved, fingerprint, refer
from .pipelines import deployed_by_pipelines
from .uses import uses_of


def is_empty_shell(stack: Stack) -> bool:
    """It was never created, so it needs nothing, whatever its template says."""
    return stack.status in {"REVIEW_IN_PROGRESS", "ROLLBACK_COMPLETE"}


def needs_physical_ids(template: Template, stack: Stack) -> bool:
    resolver = Resolver(template, stack)
    return bool([*_holdings(resolver), *deployed_by_pipelines(resolver)]) and resolver.lacked_ids


def entry_of(
    template: Template, stack: Stack, resources: Iterable[LiveResource], neighbours: Neighbours
) -> IndexEntry:
    resolver = Resolver(template, stack, resources, neighbours)
    uses = [*uses_of(template, stack), *deployed_by_pipelines(resolver)]
    found = [(source, Holding("", thing)) for source, thing in uses]
    found += _holdings(resolver)
    references = {refer(c.thing, source, c.within) for source, c in found if c.thing}
    unresolved = {Unresolved(source, c.noun) for source, c in found if c.thing is None}
    return IndexEntry(
        stack_id=stack.id,
        fingerprint=fingerprint(stack),
        references=tuple(sorted(references)),
        unresolved=tuple(sorted(unresolved)),
    )


def with_what_may_return(
    entry: IndexEntry, stack: Stack, earlier: Iterable[IndexEntry]
) -> IndexEntry:
    """Until an update has settled, resources of the earlier template run on, or may come back."""
    if not stack.is_busy and not stack.status.endswith("_FAILED"):
        return entry
    references = {reference for version in (entry, *earlier) for reference in version.references}
    return replace(entry, references=tuple(sorted(references)))


def _holdings(resolver: Resolver) -> Iterator[tuple[str, Holding]]:
    for name, resource in resolver.template.resources.items():
        wanted = identifying_properties(resource["Type"])
        if resolver.exists(resource) is not False:
            written = mapping(resource.get("Properties"))
            properties = resolver.resolve({k: v for k, v in written.items() if k in wanted})
            for holding in holdings_of(resource["Type"], properties, resolver.stack):
                yield name, holding
