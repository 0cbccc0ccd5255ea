from collections.abc import Iterator, Sequence

from ...model.forecast import Part
from ...model.meter import Dimensions
from ..arns import partition_of
from ..records import ArnService, Metrics, ResourceType, front_doors, stateless
from ..templates.parse import mapping
from ..templates.resolve import as_list, known


def _dimensions(part: Part) -> list[Dimensions]:
    return (
        [(("DistributionId", part.physical_id), ("Region", "Global"))] if part.physical_id else []
    )


def _regions(part: Part) -> list[str]:
    return ["cn-northwest-1" if partition_of(part.stack) == "aws-cn" else "us-east-1"]


def _aliases(distribution: Part, _: Sequence[Part]) -> Iterator[str]:
    config = mapping(distribution.properties.get("DistributionConfig"))
    return filter(known, as_list(config.get("Aliases")))


TYPES = [
    *front_doors("CloudFront", "DistributionTenant StreamingDistribution"),
    ResourceType(
        "AWS::CloudFront::Distribution",
        stateless=True,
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
        hosts=_aliases,
    ),
    *stateless(
        "CloudFront",
        """CachePolicy CloudFrontOriginAccessIdentity Function KeyGroup MonitoringSubscription
        OriginAccessControl OriginRequestPolicy PublicKey RealtimeLogConfig
        ResponseHeadersPolicy VpcOrigin""",
    ),
]
ARNS = [ArnService("cloudfront", has_region=False)]
