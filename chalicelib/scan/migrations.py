"""Bringing the JSON of coverage of earlier formats up to date."""

import re
from typing import Any

Json = dict[str, Any]


def coverage_with_causes(coverage: Json) -> Json:
    """Format 1 had them only in each gap's words."""
    for gap in coverage["gaps"]:
        code = re.search(r" failed \((\w+)\)", gap["reason"])
        gap["error_code"] = code and code[1]
        gap["role_refused"] = gap["reason"].startswith("cannot assume the member role: ")
    return coverage
