"""Bringing the JSON of cases and journals of earlier formats up to date."""

from typing import Any

Json = dict[str, Any]


def journal_with_kinds(journal: Json) -> Json:
    for change in journal["changes"]:
        change["switch"]["kind"] = change["switch"].pop("lever")
    return journal
