from collections.abc import Iterator

from ...model.forecast import Obstacle, Part
from ..obstacles import foreign
from ..records import Calls, Obstacles, Probe, ResourceType, stateless


def _recovery_points(call: Calls, part: Part) -> Iterator[Obstacle]:
    action, key = "backup:ListRecoveryPointsByBackupVault", "RecoveryPoints[].RecoveryPointArn"
    return foreign("recovery point", call.paged(action, key, BackupVaultName=part.physical_id))


_POINTS = Obstacles(
    "Recovery points",
    Probe(
        _recovery_points, ["backup:ListRecoveryPointsByBackupVault"], ["ResourceNotFoundException"]
    ),
)


TYPES = [
    ResourceType("AWS::Backup::LogicallyAirGappedBackupVault", obstacles=[_POINTS]),
    ResourceType("AWS::Backup::BackupVault", obstacles=[_POINTS]),
    *stateless("Backup", "BackupPlan BackupSelection"),
]
