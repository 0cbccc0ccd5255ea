import re

from ..records import (
    ArnService,
    ResourceType,
    Setting,
    start_matching,
)


def _without_suffix(arn: str) -> list[str]:
    """Its ARN ends with six random characters, which references by name leave out."""
    return [re.sub(r"-\w{6}$", "", arn)]


TYPES = [
    ResourceType(
        "AWS::SecretsManager::ResourcePolicy",
        stateless=True,
        settings=[Setting("secret policy", ("SecretId",))],
    ),
    ResourceType(
        "AWS::SecretsManager::RotationSchedule",
        stateless=True,
        settings=[Setting("secret rotation", ("SecretId",))],
    ),
    ResourceType(
        "AWS::SecretsManager::Secret",
        own_name="Name",
        other_names=_without_suffix,
        named_by=["secret"],
        is_passive=True,
    ),
    ResourceType("AWS::SecretsManager::SecretTargetAttachment", stateless=True, is_attachment=True),
]
ARNS = [ArnService("secretsmanager", start_matching(r"secret:[^:]+?(?=(?:-\?{6}|-?\*)?(?::|$))"))]
