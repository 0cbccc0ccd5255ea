from ...model.forecast import Part
from ..records import (
    ACCOUNT,
    AMAZON,
    REGION,
    Address,
    Calls,
    Probe,
    ResourceType,
    Setting,
    if_given,
)


def _has_images(call: Calls, part: Part) -> bool:
    return any(
        True for _ in call.paged("ecr:ListImages", "imageIds", repositoryName=part.physical_id)
    )


def _exists(call: Calls, name: str) -> bool:
    call("ecr:ListImages", repositoryName=name)
    return True


TYPES = [
    ResourceType("AWS::ECR::RegistryPolicy", settings=[Setting("registry policy")]),
    ResourceType("AWS::ECR::ReplicationConfiguration", settings=[Setting("registry replication")]),
    ResourceType(
        "AWS::ECR::Repository",
        data_if=if_given("RepositoryName"),
        data_if_filled="If it holds anything",
        must_be_empty=True,
        exists=Probe(_exists, ["ecr:ListImages"], not_found=["RepositoryNotFoundException"]),
        contents=Probe(_has_images, ["ecr:ListImages"], not_found=["RepositoryNotFoundException"]),
        named_by=["repository"],
        addresses=[Address(rf"{ACCOUNT}\.dkr\.ecr\.{REGION}{AMAZON}/(?P<name>[\w./-]+)")],
        is_passive=True,
    ),
]
