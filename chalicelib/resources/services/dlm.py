from ..records import BackupChoice, Properties, ResourceType
from ..templates.parse import mapping
from ..templates.resolve import as_list


def _targets(properties: Properties) -> BackupChoice:
    tags = map(mapping, as_list(mapping(properties.get("PolicyDetails")).get("TargetTags")))
    return BackupChoice(tags=[(tag.get("Key"), tag.get("Value")) for tag in tags])


TYPES = [
    ResourceType("AWS::DLM::LifecyclePolicy", backs_up=_targets),
]
