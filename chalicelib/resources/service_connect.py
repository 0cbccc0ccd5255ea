"""The hosts by which ECS Service Connect lets other services reach one."""

from collections.abc import Iterator
from typing import Any

from .templates.parse import mapping
from .templates.resolve import as_list, known

SERVICE_CONNECT = "ServiceConnectConfiguration"


def connect_hosts(configuration: Any) -> Iterator[str]:
    namespace = known(mapping(configuration).get("Namespace"))
    # Known only by its ARN, or left to the cluster.
    domain = namespace if namespace and not namespace.startswith("arn:") else "*"
    for service in map(mapping, as_list(mapping(configuration).get("Services"))):
        default = f"{service.get('DiscoveryName', service.get('PortName'))}.{domain}"
        aliases = map(mapping, as_list(service.get("ClientAliases")))
        yield from filter(None, (known(alias.get("DnsName", default)) for alias in aliases))
