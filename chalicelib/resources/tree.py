"""A root stack with its nested stacks, and what inspecting them found."""

from dataclasses import dataclass

from ..model.stack import LiveResource, Stack
from ..model.stored import Stored

NESTED_STACK = "AWS::CloudFormation::Stack"


@dataclass(frozen=True, slots=True, kw_only=True)
class TreeMember:
    stack: Stack
    # Logical ids from the root down. The root's own path is empty.
    path: str
    template: str
    resources: tuple[LiveResource, ...]

    def path_of(self, logical_id: str) -> str:
        return f"{self.path}/{logical_id}" if self.path else logical_id


@dataclass(frozen=True, kw_only=True)
class Tree(Stored):
    # The root comes first, and every parent before its children.
    members: tuple[TreeMember, ...]

    @property
    def root(self) -> Stack:
        return self.members[0].stack
