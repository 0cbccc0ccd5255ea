"""Day one: the stacks that CDK made and that no app has tagged."""

from dataclasses import dataclass

from ..aws.cloud import Cloud
from ..deployments.owners import OwnerHints
from ..deployments.platform import made_by_cdk, platform_kind
from ..janitor import utc_now
from ..model.organization import Account, Gap
from ..model.stack import Stack
from ..scan.listing import Progress, for_each_account, scan_account


@dataclass(frozen=True)
class UntaggedStack:
    stack: Stack
    account_name: str
    owner_hints: tuple[str, ...]


def find_untagged(
    cloud: Cloud, progress: Progress | None = None
) -> tuple[list[UntaggedStack], list[Gap]]:
    """The longest unchanged come first."""

    def scan(account: Account) -> tuple[list[UntaggedStack], tuple[Gap, ...]]:
        seen = scan_account(cloud, account, utc_now())
        hints = OwnerHints(seen.stacks())
        return [
            UntaggedStack(stack, account.name, tuple(hints.of(stack)))
            for stack in seen.stacks()
            if stack.is_root
            and not stack.app_id
            and made_by_cdk(stack)
            and not platform_kind(stack)
        ], seen.gaps

    results = for_each_account(scan, cloud.accounts(), progress)
    found = [untagged for stacks, _ in results for untagged in stacks]
    found.sort(key=lambda untagged: (untagged.stack.changed, untagged.stack.key))
    return found, [gap for _, gaps in results for gap in gaps]
