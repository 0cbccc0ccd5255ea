"""`scan --untagged`, as a table, as JSON, and as a spreadsheet to review."""

from collections.abc import Sequence

from ..janitor import utc_now
from ..jobs.untagged import UntaggedStack
from ..model.cells import csv_text
from ..model.text import count
from .as_json import Json, key_json, time_json
from .stack_list import CHOICE_COLUMN
from .terminal import print_table, say

_CSV_COLUMNS = (
    *(CHOICE_COLUMN, "stack_name", "account", "account_name", "region", "status", "age_days"),
    *("unchanged_days", "owner_hints", "description", "stack_id"),
)


def untagged_json(found: UntaggedStack) -> Json:
    stack, now = found.stack, utc_now()
    return {
        "stack_id": stack.id,
        **key_json(stack.key),
        "app_id": None,
        "account_name": found.account_name,
        "status": stack.status,
        "created_at": time_json(stack.created),
        "changed_at": time_json(stack.changed),
        "age_days": max(0, (now - stack.created).days),
        "unchanged_days": max(0, (now - stack.changed).days),
        "owner_hints": found.owner_hints,
        "description": stack.description,
    }


def untagged_csv(stacks: Sequence[UntaggedStack]) -> str:
    rows = (untagged_json(s) | {"owner_hints": "; ".join(s.owner_hints)} for s in stacks)
    return csv_text(_CSV_COLUMNS, (map(row.get, _CSV_COLUMNS) for row in rows))


def show_untagged(stacks: Sequence[UntaggedStack]) -> None:
    print_table(
        ["Stack", "Account", "Region", "Age", "Unchanged", "Owner hints"],
        (
            [
                row["stack_name"],
                f"{row['account']} {row['account_name']}",
                row["region"],
                f"{row['age_days']}d",
                f"{row['unchanged_days']}d",
                "; ".join(row["owner_hints"]) or row["description"],
            ]
            for row in map(untagged_json, stacks)
        ),
    )
    say(f"\n{count(len(stacks), 'untagged stack')}.")
    if stacks:
        say(("To review them: scan --untagged --csv, then retire --stack-file.", "dim"))
