from ..records import stateless

TYPES = stateless("Route53Resolver", "ResolverEndpoint ResolverRule ResolverRuleAssociation")
