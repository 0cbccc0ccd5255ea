from ..records import ResourceType

TYPES = [
    ResourceType("AWS::KMS::Alias", stateless=True, arn="kms:", own_name="AliasName"),
    ResourceType("AWS::KMS::Key", is_key=True, arn="kms:key/"),
    ResourceType("AWS::KMS::ReplicaKey", is_key=True, arn="kms:key/"),
]
