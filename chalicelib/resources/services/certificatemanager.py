from collections.abc import Iterator

from ...model.forecast import Obstacle, Part
from ..obstacles import last_name, naming
from ..providers import words_in
from ..records import Calls, Declared, Declares, Obstacles, Probe, Properties, ResourceType
from ..templates.resolve import as_list, is_true, known


def _users(call: Calls, part: Part) -> Iterator[Obstacle]:
    reply = call("acm:DescribeCertificate", CertificateArn=part.physical_id)
    own = naming(part)
    words = words_in([[other.physical_id, other.properties] for other in own])
    # The domain of an API or a user pool is served from an account of AWS's own.
    has_domain = any("Domain" in other.type for other in own)
    for user in reply.get("Certificate", {}).get("InUseBy", ()):
        if last_name(user) not in words and not (has_domain and part.stack.account not in user):
            yield Obstacle("user", user)


def _validation_records(properties: Properties, _: str) -> Iterator[Declared]:
    """Every certificate of an account for a name, or for its wildcard, is renewed by one record."""
    removes = is_true(properties.get("CleanupRecords"))
    if properties.get("ValidationMethod") == "DNS" or "HostedZoneId" in properties:
        others = as_list(properties.get("SubjectAlternativeNames"))
        for name in filter(None, map(known, [properties.get("DomainName"), *others])):
            identity = (name.removeprefix("*.").rstrip("."),)
            yield Declared("validation record", identity, regional=False, removes=removes)


_VALIDATION = Declares(
    "validation record",
    ("CleanupRecords", "DomainName", "HostedZoneId", "SubjectAlternativeNames", "ValidationMethod"),
    _validation_records,
)


TYPES = [
    # CDK's older DnsValidatedCertificate has no type of its own.
    ResourceType("AWS::CloudFormation::CustomResource", claims=_VALIDATION),
    ResourceType(
        "AWS::CertificateManager::Certificate",
        stateless=True,
        obstacles=[
            Obstacles(
                "Load balancers, distributions and domains that use it",
                Probe(_users, ["acm:DescribeCertificate"], ["ResourceNotFoundException"]),
            )
        ],
        claims=_VALIDATION,
    ),
]
