from ..artifacts import encrypts_only_artifacts
from ..records import DataIf, ResourceType

TYPES = [
    ResourceType("AWS::KMS::Alias", stateless=True, arn="kms:", is_passive=True),
    ResourceType(
        "AWS::KMS::Key",
        is_key=True,
        data_if=DataIf(
            "Unless it encrypts only the artifacts of a pipeline that goes",
            lambda key, links: not encrypts_only_artifacts(key, links),
        ),
    ),
    ResourceType("AWS::KMS::ReplicaKey", is_key=True, arn="kms:key/"),
]
