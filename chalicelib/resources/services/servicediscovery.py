from ..records import stateless

TYPES = stateless("ServiceDiscovery", "HttpNamespace Instance PrivateDnsNamespace Service")
