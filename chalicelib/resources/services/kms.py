from ...model.forecast import Part
from ..artifacts import holds_only_artifacts
from ..records import DataIf, Links, ResourceType
from ..types import PIPELINE, type_of


def _may_guard_data(key: Part, links: Links) -> bool:
    users = links.sources(key)
    pipelines = [user for user in users if user.type == PIPELINE and user.goes]
    stores = [user for user in users if not type_of(user.type).stateless]
    return not stores or not all(holds_only_artifacts(store, pipelines) for store in stores)


TYPES = [
    ResourceType("AWS::KMS::Alias", stateless=True, arn="kms:", is_passive=True),
    ResourceType(
        "AWS::KMS::Key",
        is_key=True,
        data_if=DataIf(
            "Unless it encrypts only the artifacts of a pipeline that goes", _may_guard_data
        ),
    ),
    ResourceType("AWS::KMS::ReplicaKey", is_key=True, arn="kms:key/"),
]
