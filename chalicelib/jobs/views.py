"""Reading cases and deployments for people. Nothing here writes."""

from collections.abc import Iterable
from datetime import timedelta

from ..cases.brake_store import load_brakes
from ..cases.gate import settle
from ..cases.store import closed_cases, load_case, load_cases, open_cases
from ..deployments.receipts import copy_views, rehearsed
from ..deployments.store import all_ledgers, ledgers_of_account, load_ledger
from ..errors import BadInputError, NotFoundError
from ..janitor import Janitor
from ..model.case import Case, State
from ..model.identity import role_of
from ..model.manifest import Kind, Manifest
from ..model.stack import key_of
from ..model.text import listed
from ..model.views import CaseList, DeploymentView, Outlook
from ..scan.store import list_gaps
from ..table.audit import load_audit
from ..table.rows import PartlyRead

RECENTLY = timedelta(days=1)
_CLOSING_ACTIONS = frozenset(state for state in State if state.is_closed)


def list_cases(
    janitor: Janitor, app_id: str | None = None, *, all_closed: bool = False
) -> CaseList:
    """Open cases, then those closed in the last day or ever."""
    table = janitor.table
    if all_closed:
        closed = closed_cases(table)
    else:
        recent = load_audit(table, since=janitor.now() - RECENTLY)
        ids = {e.stack_id for e in recent if e.stack_id and e.action in _CLOSING_ACTIONS}
        closed = list(load_cases(table, ids).values())
    by_id = {case.stack_id: case for case in (*closed, *open_cases(table))}
    wanted = (case for case in by_id.values() if app_id in (None, case.app_id))
    return CaseList(_up_to_date(janitor, in_listing_order(wanted)), list_gaps(janitor.table))


def in_listing_order(cases: Iterable[Case]) -> tuple[Case, ...]:
    return tuple(sorted(cases, key=lambda c: (c.state.is_closed, c.app_id or "", c.key)))


def find_cases(janitor: Janitor, stacks: Iterable[str]) -> tuple[Case, ...]:
    """By stack id or unique name. An open case comes before closed ones of the same name."""
    typed = list(dict.fromkeys(stack.strip() for stack in stacks))
    by_name = any(not stack.startswith("arn:") for stack in typed)
    still_open = open_cases(janitor.table) if by_name else []
    return _up_to_date(janitor, [_find(janitor, stack, still_open) for stack in typed])


def list_deployments(janitor: Janitor, app_id: str | None = None) -> tuple[DeploymentView, ...]:
    return tuple(
        DeploymentView(
            app_id=ledger.app_id,
            deployment=ledger.deployment,
            owner=ledger.owner,
            declared=len(ledger.declared),
            pending=sum(
                e.publication.kind is Kind.PENDING for c in ledger.copies for e in c.others
            ),
            silent=ledger.is_silent(janitor.now()),
            expires_at=ledger.expires_at,
            history=ledger.recent[::-1] if app_id else ledger.recent[-1:],
            declares=tuple(sorted(ledger.declared)) if app_id else (),
            copies=copy_views(ledger, janitor.now(), ledger.declared if app_id else frozenset()),
        )
        for ledger in all_ledgers(janitor.table, app_id)
    )


def outlook(janitor: Janitor, manifest: Manifest, caller: str) -> Outlook:
    table = janitor.table
    ledger = load_ledger(table, manifest.app_id, manifest.deployment)
    if ledger is None:
        return Outlook(
            instead=tuple(each.deployment for each in all_ledgers(table, manifest.app_id))
        )
    receipt = rehearsed(ledger, manifest, role_of(caller), janitor.now())
    accounts = sorted({key.account for key in receipt.dropped})
    neighbours = (other for account in accounts for other in ledgers_of_account(table, account))
    declared = (other.declared for other in neighbours if other.name != ledger.name)
    completed = (copy.current.keys for copy in ledger.copies if copy.current)
    return Outlook(
        dropped=tuple(sorted(set(receipt.dropped).difference(*declared))),
        added=tuple(sorted(manifest.keys.difference(*completed))),
        kept=receipt.kept,
    )


def _find(janitor: Janitor, stack: str, still_open: list[Case]) -> Case:
    if stack.startswith("arn:"):
        found = list(filter(None, [load_case(janitor.table, stack)]))
    else:
        found = [case for case in still_open if stack in (key.name for key in case.keys)]
        if not found and 0 < len(stack) <= 128:
            found = closed_cases(janitor.table, stack)
    if len(found) > 1:
        ids = listed(case.stack_id for case in found)
        raise BadInputError(f"{len(found)} cases are named {stack}: give the id, one of {ids}")
    if not found:
        name = key_of(stack).name if stack.startswith("arn:") else stack[:200]
        raise NotFoundError(f"there is no case for {name!r}: `cdk-janitor cases` lists them")
    return found[0]


def _up_to_date(janitor: Janitor, cases: Iterable[Case]) -> tuple[Case, ...]:
    """Time, pauses and limits move on between sweeps, and so does what a case is waiting for."""
    now = janitor.now()
    try:
        brakes = load_brakes(janitor.table, now)
    except BadInputError:  # The policy is a newer version's, whose word on each case stands.
        return tuple(cases)
    return tuple(
        case if isinstance(case.etag, PartlyRead) else settle(case, brakes, janitor.run_id, now)
        for case in cases
    )
