from ..records import ArnService, ResourceType, stateless

TYPES = [
    ResourceType(
        "AWS::CloudFront::Distribution",
        stateless=True,
        arn="cloudfront:distribution/",
        generated_host=".cloudfront.net",
    ),
    *stateless(
        "CloudFront",
        """CachePolicy CloudFrontOriginAccessIdentity Function KeyGroup MonitoringSubscription
        OriginAccessControl OriginRequestPolicy PublicKey RealtimeLogConfig
        ResponseHeadersPolicy VpcOrigin""",
    ),
]
ARNS = [ArnService("cloudfront", has_region=False)]
