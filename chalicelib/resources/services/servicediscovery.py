from collections.abc import Iterator, Sequence

from ...model.forecast import Obstacle, Part
from ..obstacles import foreign, ids, names, values
from ..providers import words_in
from ..records import Calls, Obstacles, Probe, ResourceType, stateless
from ..templates.parse import mapping
from ..templates.resolve import known


def _services(call: Calls, part: Part) -> Iterator[Obstacle]:
    # Service Connect makes one for each port that an ECS service names, and removes it again.
    connected = words_in(values(part, "ServiceConnectConfiguration", "AWS::ECS::Service"))
    inside = [{"Name": "NAMESPACE_ID", "Values": [part.physical_id]}]
    for each in call.paged("servicediscovery:ListServices", "Services", Filters=inside):
        if each["Id"] not in ids(part, "AWS::ServiceDiscovery::Service"):
            yield from foreign("service", [each["Name"]], connected)


def _instances(call: Calls, part: Part) -> Iterator[Obstacle]:
    # ECS registers and deregisters its own tasks.
    if not any(values(part, "ServiceRegistries", "AWS::ECS::Service")):
        found = call.paged(
            "servicediscovery:ListInstances", "Instances[].Id", ServiceId=part.physical_id
        )
        yield from foreign("instance", found, names(part, "AWS::ServiceDiscovery::Instance"))


_SERVICES = Obstacles("Services", Probe(_services, ["servicediscovery:ListServices"]))


def _hosts(service: Part, parts: Sequence[Part]) -> Iterator[str]:
    given = service.properties
    space = given.get("NamespaceId", mapping(given.get("DnsConfig")).get("NamespaceId"))
    domain = next((part.properties.get("Name") for part in parts if part.physical_id == space), "*")
    if name := known(given.get("Name")):
        yield f"{name}.{domain}"


TYPES = [
    ResourceType(
        "AWS::ServiceDiscovery::Service",
        stateless=True,
        obstacles=[
            Obstacles(
                "Instances",
                Probe(_instances, ["servicediscovery:ListInstances"], ["ServiceNotFound"]),
            )
        ],
        hosts=_hosts,
    ),
    ResourceType("AWS::ServiceDiscovery::PublicDnsNamespace", obstacles=[_SERVICES]),
    ResourceType(
        "AWS::ServiceDiscovery::PrivateDnsNamespace", stateless=True, obstacles=[_SERVICES]
    ),
    ResourceType("AWS::ServiceDiscovery::HttpNamespace", stateless=True, obstacles=[_SERVICES]),
    *stateless("ServiceDiscovery", "Instance"),
]
