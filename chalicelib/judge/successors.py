"""Reading what the stacks hold that a manifest added."""

from ..aws.member import Member
from ..aws.stacks import list_resources
from ..model.stack import STACK_ID, Stack, StackKey
from ..resources.forecast import existing
from ..resources.tree import NESTED_STACK
from .findings.renamed import Successor


def was_created(stack: Stack) -> bool:
    """Whether its first deploy got to the end, so that it has all its resources."""
    return stack.is_healthy or stack.status.startswith(("UPDATE_", "IMPORT_"))


def read_successor(reader: Member, key: StackKey, stack_id: str) -> Successor:
    """One listing for the stack and for each nested one. Raises AwsError."""
    kinds, holds = {}, set()
    waiting, seen = [(stack_id, "")], {stack_id}
    for member_id, prefix in waiting:
        for resource in existing(list_resources(reader, member_id)):
            path, found = prefix + resource.logical_id, resource.physical_id
            kinds[path] = resource.type
            if not found:
                continue
            holds.add((resource.type, found))
            if resource.type == NESTED_STACK and STACK_ID.fullmatch(found) and found not in seen:
                seen.add(found)
                waiting.append((found, f"{path}/"))
    return Successor(key, kinds, frozenset(holds))
