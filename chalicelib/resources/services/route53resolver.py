from ...model.forecast import Part
from ..records import DataIf, Links, ResourceType, stateless
from ..templates.parse import mapping
from ..templates.resolve import as_list


def _was_given_addresses(endpoint: Part, _: Links) -> bool:
    """Other networks forward their queries to them, and a second deploy would get others."""
    addresses = map(mapping, as_list(endpoint.properties.get("IpAddresses")))
    is_inbound = str(endpoint.properties.get("Direction")).upper() != "OUTBOUND"
    return is_inbound and not all(each.keys() & {"Ip", "Ipv6"} for each in addresses)


TYPES = [
    ResourceType(
        "AWS::Route53Resolver::ResolverEndpoint",
        stateless=True,
        data_if=DataIf("If it is inbound, and AWS chose its addresses", _was_given_addresses),
    ),
    *stateless("Route53Resolver", "ResolverRule ResolverRuleAssociation"),
]
