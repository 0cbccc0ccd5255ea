from ..records import ResourceType, stateless

TYPES = [
    ResourceType("AWS::EFS::AccessPoint", stateless=True, id_prefix="fsap"),
    ResourceType("AWS::EFS::FileSystem", arn="elasticfilesystem:file-system/", id_prefix="fs"),
    *stateless("EFS", "MountTarget"),
]
