from collections.abc import Iterator

from ...model.forecast import Obstacle, Part
from ..obstacles import foreign
from ..records import BackupChoice, Calls, Obstacles, Probe, Properties, ResourceType, stateless
from ..templates.parse import mapping
from ..templates.resolve import as_list, known


def _recovery_points(call: Calls, part: Part) -> Iterator[Obstacle]:
    action, key = "backup:ListRecoveryPointsByBackupVault", "RecoveryPoints[].RecoveryPointArn"
    return foreign("recovery point", call.paged(action, key, BackupVaultName=part.physical_id))


_POINTS = Obstacles(
    "Recovery points",
    Probe(
        _recovery_points, ["backup:ListRecoveryPointsByBackupVault"], ["ResourceNotFoundException"]
    ),
)


def _selection(properties: Properties) -> BackupChoice:
    selection = mapping(properties.get("BackupSelection"))
    required = as_list(mapping(selection.get("Conditions")).get("StringEquals"))
    tags = [
        (str(tag.get("ConditionKey")).removeprefix("aws:ResourceTag/"), tag.get("ConditionValue"))
        for tag in map(mapping, [*as_list(selection.get("ListOfTags")), *required])
    ]
    # Conditions narrow the resources, where ListOfTags adds to them.
    arns = [] if required else as_list(selection.get("Resources"))
    return BackupChoice(list(filter(known, arns)), tags)


TYPES = [
    ResourceType("AWS::Backup::BackupSelection", stateless=True, backs_up=_selection),
    ResourceType("AWS::Backup::LogicallyAirGappedBackupVault", obstacles=[_POINTS]),
    ResourceType("AWS::Backup::BackupVault", obstacles=[_POINTS], is_passive=True),
    *stateless("Backup", "BackupPlan"),
]
