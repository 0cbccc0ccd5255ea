from ..records import ResourceType

TYPES = [
    ResourceType("AWS::KMS::Alias", stateless=True, arn="kms:", is_passive=True),
    ResourceType("AWS::KMS::Key", is_key=True),
    ResourceType("AWS::KMS::ReplicaKey", is_key=True, arn="kms:key/"),
]
