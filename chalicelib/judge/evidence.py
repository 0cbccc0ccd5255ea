"""Gathering everything that bears on one orphan."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from ..cases.lifecycle import Evidence, quarantined_since
from ..cases.order import stored_consumers
from ..deployments.classify import Standing
from ..errors import AwsError
from ..janitor import Janitor
from ..model.finding import Finding
from ..model.stack import Place, Stack
from ..parallel import Once
from ..policy.rules import rule_for, terms_of
from ..references.exports import exported_outputs
from ..scan.survey import Survey
from .findings.condition import deployment_condition, own_condition
from .findings.provenance import provenance_findings
from .findings.sight import gap_findings, unreadable
from .findings.still_deployed import Lookup, still_deployed, unwanted_since
from .inspection import Inspection, Inspector
from .organization import Organization
from .signs_of_life import switched_back_on, use_since
from .trail.lookup import look_up


class Investigator:
    """Examines the orphans of one account."""

    def __init__(self, janitor: Janitor, survey: Survey, organization: Organization) -> None:
        self._janitor = janitor
        self._survey = survey
        self._organization = organization
        self._inspector = Inspector(janitor, survey.scan, survey.index, organization.is_leaving)
        self._gap_findings = Once(self._weigh_gaps)
        # Every orphan of a region asks from the time of the oldest, and so they share one lookup.
        self._oldest_orphan = Once(self._find_oldest_orphan)
        self._lookup = Once(self._look_up)

    def examine(self, stack: Stack, standing: Standing, *, fresh: bool) -> Evidence:
        """The stack must just have been described by id. With fresh, nothing saved is relied on."""
        rule = rule_for(self._organization.controls.policy, self._survey.account, stack, standing)
        inspection = self._inspector.inspect(stack, fresh=fresh)
        findings = (
            *provenance_findings(stack, standing, rule),
            *own_condition(stack),
            *self._beyond_the_stack(stack, standing),
            *inspection.findings,
            *self._still_deployed(stack, standing),
        )
        terms = terms_of(rule, stack)
        evidence = Evidence(
            stack=stack,
            standing=standing,
            terms=terms,
            findings=findings,
            forecast=inspection.forecast,
            consumers=(*inspection.consumers, *self._stored_consumers(stack, standing)),
            parts=inspection.parts if terms.suspend else (),
            outputs=exported_outputs(inspection.tree.members if inspection.tree else ()),
        )
        return replace(evidence, findings=(*findings, *self._signs_of_life(evidence, inspection)))

    def _signs_of_life(self, evidence: Evidence, inspection: Inspection) -> Iterator[Finding]:
        case = self._organization.records(evidence.stack.account).cases.get(evidence.stack.id)
        if case is None or (since := quarantined_since(case, evidence)) is None:
            return
        try:
            yield from use_since(self._janitor, case, inspection.parts, since)
            yield from switched_back_on(self._janitor, case)
        except AwsError as error:
            yield unreadable(error)

    def _still_deployed(self, stack: Stack, standing: Standing) -> Iterator[Finding]:
        if since := unwanted_since(standing):
            earliest = min(since, self._oldest_orphan(stack.region) or since)
            yield from still_deployed(stack, since, self._lookup((stack.place, earliest)))

    def _find_oldest_orphan(self, region: str) -> datetime | None:
        records = self._organization.records(self._survey.account.id)
        times = (unwanted_since(records.standing(s)) for s in self._survey.scan.regions[region])
        return min(filter(None, times), default=None)

    def _look_up(self, question: tuple[Place, datetime]) -> Lookup:
        place, since = question
        return look_up(self._janitor, place, self._survey.scan.regions[place.region], since)

    def _beyond_the_stack(self, stack: Stack, standing: Standing) -> Iterator[Finding]:
        organization = self._organization
        declared = frozenset(place for d in standing.drops for place in d.ledger.declared_places)
        siblings = organization.sighting(declared)
        for dropped in standing.drops:
            yield from deployment_condition(dropped, siblings.stacks)
        # A consumer that cannot be seen may still be there, so its place matters just as much.
        consumer_places = frozenset(key.place for key in stored_consumers(stack, standing))
        yield from self._gap_findings(declared | consumer_places)
        yield from organization.unseen

    def _weigh_gaps(self, places: frozenset[Place]) -> tuple[Finding, ...]:
        account = self._survey.account.id
        gaps = [
            *(gap for gap in self._organization.recorded_gaps if gap.account != account),
            *self._survey.gaps,
            *self._organization.sighting(places).gaps,
        ]
        return tuple(gap_findings(account, places, gaps))

    def _stored_consumers(self, stack: Stack, standing: Standing) -> Iterator[str]:
        keys = stored_consumers(stack, standing)
        live = self._organization.sighting(frozenset(key.place for key in keys)).stacks
        for consumer in (live[key] for key in keys if key in live):
            if self._organization.records(consumer.account).standing(consumer).drops:
                yield consumer.id
