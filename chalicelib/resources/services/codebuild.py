from ..records import Metrics, ResourceType, dimension

TYPES = [
    ResourceType("AWS::CodeBuild::ReportGroup", is_passive=True),
    ResourceType(
        "AWS::CodeBuild::Project",
        stateless=True,
        own_log_group="/aws/codebuild/",
        metrics=[
            Metrics(
                "CodeBuild project", "AWS/CodeBuild", {"Builds": "build"}, dimension("ProjectName")
            )
        ],
    ),
]
