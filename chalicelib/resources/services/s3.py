from typing import Any

from ...model.forecast import Part
from ..records import (
    AMAZON,
    Address,
    ArnService,
    Calls,
    Probe,
    ResourceType,
    Setting,
    start_matching,
    stateless,
)

_NAME = r"(?P<name>[a-z0-9.-]{3,63})"


def _has_objects(call: Calls, part: Part) -> Any:
    reply = call("s3:ListBucketVersions", Bucket=part.physical_id, MaxKeys=1)
    return reply.get("Versions") or reply.get("DeleteMarkers") or reply.get("IsTruncated")


def _exists(call: Calls, name: str) -> bool:
    call("s3:ListBucketVersions", Bucket=name, MaxKeys=1)
    return True


TYPES = [
    ResourceType(
        "AWS::S3::Bucket",
        must_be_empty=True,
        exists=Probe(_exists, ["s3:ListBucketVersions"], not_found=["NoSuchBucket"]),
        contents=Probe(_has_objects, ["s3:ListBucketVersions"], not_found=["NoSuchBucket"]),
        arn="s3:",
        own_name="BucketName",
        named_by=["bucket"],
        addresses=[
            Address(rf"s3://{_NAME}", sign="s3://"),
            Address(rf"(?<![a-z0-9.-]){_NAME}\.s3[.a-z0-9-]{{0,40}}{AMAZON}"),
            Address(rf"//s3(?:[.-][.a-z0-9-]{{1,40}})?{AMAZON}/{_NAME}"),
        ],
    ),
    ResourceType(
        "AWS::S3::BucketPolicy",
        stateless=True,
        settings=[Setting("bucket policy", ("Bucket",), regional=False)],
    ),
    *stateless("S3", "AccessPoint"),
]
ARNS = [ArnService("s3", start_matching(r"[^/]+"), has_region=False, has_account=False)]
