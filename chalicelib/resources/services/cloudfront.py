from ...model.forecast import Part
from ...model.meter import Dimensions
from ..arns import partition_of
from ..records import ArnService, Metrics, ResourceType, stateless


def _dimensions(part: Part) -> list[Dimensions]:
    return (
        [(("DistributionId", part.physical_id), ("Region", "Global"))] if part.physical_id else []
    )


def _regions(part: Part) -> list[str]:
    return ["cn-northwest-1" if partition_of(part.stack) == "aws-cn" else "us-east-1"]


TYPES = [
    ResourceType(
        "AWS::CloudFront::Distribution",
        stateless=True,
        arn="cloudfront:distribution/",
        generated_host=".cloudfront.net",
        metrics=[
            Metrics(
                "CloudFront distribution, in us-east-1",
                "AWS/CloudFront",
                {"Requests": "request"},
                _dimensions,
                _regions,
            )
        ],
    ),
    *stateless(
        "CloudFront",
        """CachePolicy CloudFrontOriginAccessIdentity Function KeyGroup MonitoringSubscription
        OriginAccessControl OriginRequestPolicy PublicKey RealtimeLogConfig
        ResponseHeadersPolicy VpcOrigin""",
    ),
]
ARNS = [ArnService("cloudfront", has_region=False)]
