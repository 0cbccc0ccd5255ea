from collections.abc import Callable, Iterator
from typing import Any

from ...model.forecast import Obstacle, Part
from ...model.meter import Dimensions
from ...model.stack import Stack
from ...model.thing import Thing
from ..obstacles import foreign, last_name, naming, values
from ..records import (
    AMAZON,
    REGION,
    Address,
    Calls,
    DataIf,
    Links,
    Metrics,
    Obstacles,
    Probe,
    Properties,
    ResourceType,
    Setting,
    Things,
    stateless,
)
from ..templates.resolve import as_list, known


def _is_protected(call: Calls, part: Part) -> Any:
    pool = call("cognito-idp:DescribeUserPool", UserPoolId=part.physical_id)["UserPool"]
    return pool.get("DeletionProtection") == "ACTIVE"


def _domains(call: Calls, part: Part) -> Iterator[Obstacle]:
    pool = call("cognito-idp:DescribeUserPool", UserPoolId=part.physical_id)["UserPool"]
    found = filter(None, (pool.get("Domain"), pool.get("CustomDomain")))
    return foreign("domain", found, values(part, "Domain", "AWS::Cognito::UserPoolDomain"))


def _clients(part: Part) -> list[Dimensions]:
    """A pool is counted only client by client, and an administrator's calls as one more."""
    clients = (last_name(each.physical_id) for each in naming(part, "AWS::Cognito::UserPoolClient"))
    pool = ("UserPool", part.physical_id)
    return [(pool, ("UserPoolClient", client)) for client in (*clients, "Admin") if client]


def _client(part: Part) -> list[Dimensions]:
    pool, client = known(part.properties.get("UserPoolId")), last_name(part.physical_id)
    return [(("UserPool", pool), ("UserPoolClient", client))] if pool and client else []


_SIGN_INS = {
    "SignInSuccesses": "sign-in",
    "SignUpSuccesses": "sign-up",
    "TokenRefreshSuccesses": "renewed token",
}


def _pool_stays(client: Part, links: Links) -> bool:
    """Its users remain, but the id and secret that their apps hold are never issued again."""
    return not any(pool.goes for pool in links.targets(client, "AWS::Cognito::UserPool"))


def _of_pool(noun: str, name: Any, properties: Properties, stack: Stack) -> Things:
    if (pool := known(properties.get("UserPoolId"))) and known(name):
        yield Thing(stack.account, stack.region, f"{noun} {name} of {pool}")


def _signs_in_with(client: Properties, stack: Stack) -> Things:
    for name in as_list(client.get("SupportedIdentityProviders")):
        yield from _of_pool("identity provider", name, client, stack)
    for scope in as_list(client.get("AllowedOAuthScopes")):
        yield from _of_pool("resource server", str(scope).rpartition("/")[0], client, stack)


def _named_by(noun: str, key: str) -> Callable[[Part], Things]:
    return lambda part: _of_pool(noun, part.properties.get(key), part.properties, part.stack)


TYPES = [
    ResourceType(
        "AWS::Cognito::UserPoolIdentityProvider",
        stateless=True,
        things=_named_by("identity provider", "ProviderName"),
    ),
    ResourceType(
        "AWS::Cognito::UserPoolResourceServer",
        stateless=True,
        things=_named_by("resource server", "Identifier"),
    ),
    ResourceType("AWS::Cognito::IdentityPool", front_door=lambda _: True),
    ResourceType(
        "AWS::Cognito::UserPoolClient",
        stateless=True,
        data_if=DataIf("If its pool is retained, or is outside the tree", _pool_stays),
        metrics=[Metrics("User pool, and each app client", "AWS/Cognito", _SIGN_INS, _client)],
        reads=_signs_in_with,
    ),
    ResourceType(
        "AWS::Cognito::IdentityPoolRoleAttachment",
        stateless=True,
        settings=[Setting("pool roles", ("IdentityPoolId",))],
    ),
    ResourceType(
        "AWS::Cognito::UserPool",
        protection=Probe(
            _is_protected, ["cognito-idp:DescribeUserPool"], not_found=["ResourceNotFoundException"]
        ),
        named_by=["userpool"],
        addresses=[Address(rf"cognito-idp\.{REGION}{AMAZON}/(?P<name>[\w-]+)")],
        obstacles=[
            Obstacles(
                "Domains",
                Probe(_domains, ["cognito-idp:DescribeUserPool"], ["ResourceNotFoundException"]),
            )
        ],
        metrics=[Metrics("User pool, and each app client", "AWS/Cognito", _SIGN_INS, _clients)],
    ),
    *stateless("Cognito", "ManagedLoginBranding UserPoolDomain UserPoolUICustomizationAttachment"),
]
