"""The JSON that commands print. Programs rely on these keys, so they are spelled out here."""

from datetime import datetime
from typing import Any

from ..model.case import Case, Decision
from ..model.forecast import ResourceFate
from ..model.manifest import Publication
from ..model.organization import Gap
from ..model.stack import StackKey
from ..model.views import CaseList, CopyView
from ..resources.tree import Tree

Json = dict[str, Any]


def time_json(time: datetime | None) -> str | None:
    return time.isoformat() if time else None


def key_json(key: StackKey) -> Json:
    return {"account": key.account, "region": key.region, "stack_name": key.name}


def gap_json(gap: Gap) -> Json:
    return {"account": gap.account, "region": gap.region, "reason": gap.reason, "kind": gap.kind}


def publication_json(publication: Publication) -> Json:
    return {
        "id": publication.id,
        "kind": publication.kind,
        "stacks": publication.stack_count,
        "publisher": publication.publisher,
        "began_at": time_json(publication.began_at),
        "published_at": time_json(publication.published_at),
        "commit": publication.commit,
        "uncommitted": publication.uncommitted,
        "ci_url": publication.ci_url,
        "copy": publication.copy,
    }


def copy_json(copy: CopyView) -> Json:
    return {
        "copy": copy.number,
        "owner": copy.owner,
        "published_at": time_json(copy.published_at),
        "quiet": copy.quiet,
        "expires_at": time_json(copy.expires_at),
        "declared": copy.declared,
        "stacks": [key_json(key) for key in copy.stacks],
    }


def resource_json(resource: ResourceFate) -> Json:
    return {
        "path": resource.path,
        "type": resource.type,
        "physical_id": resource.physical_id,
        "fate": resource.fate,
        "holds_data": resource.holds_data,
        "emptied": resource.emptied,
    }


def case_json(case: Case) -> Json:
    return {
        "stack_id": case.stack_id,
        **key_json(case.key),
        "app_id": case.app_id,
        "deployment": case.deployment,
        "state": case.state,
        "waiting_for": case.waiting_for,
        "findings": [
            {"code": f.code, "severity": f.severity, "message": f.message} for f in case.findings
        ],
        "rule": case.terms.rule,
        "approved_by": [approval.by for approval in case.approvals],
        "opened_at": time_json(case.opened_at),
        "quarantine_ends": time_json(case.quarantine_ends),
        "suspended_at": time_json(case.suspended_at),
        "switched_off": case.switched_off,
        "left_running": case.left_running,
        "kept_until": time_json(case.keep.until if case.keep else None),
        "closed_at": time_json(case.closed_at),
    }


def case_in_full_json(case: Case) -> Json:
    stuck = case.attempt.stuck if case.attempt else ()
    return case_json(case) | {
        "dropped_by": publication_json(case.drop) if case.drop else None,
        "consumers": case.consumers,
        "waivers": [{"code": w.code, **_decision_json(w.decision)} for w in case.waivers],
        "forecast": [resource_json(resource) for resource in case.forecast],
        "leftovers": [resource_json(resource) for resource in case.leftovers],
        "stuck": [{"path": r.path, "type": r.type, "reason": r.reason} for r in stuck],
        "history": [
            {"at": time_json(e.at), "action": e.action, "actor": e.actor, "detail": e.detail}
            for e in case.history
        ],
    }


def case_list_json(listing: CaseList) -> Json:
    return {
        "cases": [case_json(case) for case in listing.cases],
        "gaps": [gap_json(gap) for gap in listing.gaps],
    }


def _decision_json(decision: Decision) -> Json:
    return {"by": decision.by, "at": time_json(decision.at), "reason": decision.reason}


def record_json(tree: Tree) -> list[Json]:
    return [
        {
            "stack_id": member.stack.id,
            "path": member.path,
            "template": member.template,
            "parameters": dict(member.stack.parameters),
            "tags": dict(member.stack.tags),
            "role_arn": member.stack.role_arn,
            "physical_ids": {r.logical_id: r.physical_id for r in member.resources},
        }
        for member in tree.members
    ]
