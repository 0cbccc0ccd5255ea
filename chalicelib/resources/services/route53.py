from ..records import ArnService, DnsRecords, Properties, ResourceType, stateless
from ..templates.parse import mapping
from ..templates.resolve import as_list


def _records_of_group(properties: Properties) -> list[Properties]:
    return [{**properties, **mapping(each)} for each in as_list(properties.get("RecordSets"))]


TYPES = [
    ResourceType("AWS::Route53::HostedZone", arn="route53:hostedzone/", named_by=["hostedzone"]),
    ResourceType(
        "AWS::Route53::RecordSet",
        stateless=True,
        dns_records=DnsRecords(
            ("Name", "Type", "SetIdentifier", "HostedZoneId"), lambda properties: [properties]
        ),
    ),
    ResourceType(
        "AWS::Route53::RecordSetGroup",
        stateless=True,
        dns_records=DnsRecords(("RecordSets", "HostedZoneId"), _records_of_group),
    ),
    *stateless("Route53", "HealthCheck"),
]
ARNS = [ArnService("route53", has_region=False, has_account=False)]
