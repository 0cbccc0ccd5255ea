from ..records import ResourceType

TYPES = [
    ResourceType(
        "AWS::CodeBuild::Project",
        stateless=True,
        own_log_group="/aws/codebuild/",
        arn="codebuild:project/",
    ),
]
