"""One spelling for each resource, however a template names it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ..model.stack import Stack
from ..model.thing import Thing
from . import types

_ARN = re.compile(
    r"arn:[a-z-]{3,20}:([a-z0-9-]{1,40}):([a-z0-9-]{0,30}):([0-9]{12}|aws|):"
    # One ARN can hold another, as an API's integration holds its function's.
    r"((?:(?!arn:aws)[^\s\"'\\,;<>(){}\[\]])+)"
)
_QUEUE_URL = re.compile(r"https?://[^/\s]{1,100}/([0-9]{12})/([\w.-]+)")
_AMAZON = r"\.amazonaws\.com(?:\.cn)?"
_ACCOUNT = r"(?P<account>[0-9]{12})"
_REGION = r"(?P<region>[a-z]{2,4}(?:-[a-z]{1,12}){1,2}-[0-9])"
_BUCKET = r"(?P<name>[a-z0-9.-]{3,63})"
_LABEL = r"(?<![\w-])(?P<name>[A-Za-z0-9-]{1,63})"
_BALANCER = r"(?<![\w-])(?:internal-)?(?P<name>[A-Za-z0-9-]{1,32})-[0-9a-f]{1,16}"
_DATABASE = rf"[a-z0-9]{{12}}\.{_REGION}\.(?:rds|docdb|neptune){_AMAZON}"
# Where a pattern has no account or region, the resource is taken to be in the template's own.
_ADDRESSES = [
    (kind, re.compile(pattern))
    for kind, pattern in (
        (types.API, rf"{_LABEL}\.execute-api\.{_REGION}\."),
        (types.API, rf":apigateway:{_REGION}::/(?:rest)?apis/(?P<name>\w+)"),
        (types.BALANCER, rf"{_BALANCER}\.{_REGION}\.elb{_AMAZON}"),
        (types.BALANCER, rf"{_BALANCER}\.elb\.{_REGION}{_AMAZON}"),
        (types.BUCKET, rf"s3://{_BUCKET}"),
        (types.BUCKET, rf"(?<![a-z0-9.-]){_BUCKET}\.s3[.a-z0-9-]{{0,40}}{_AMAZON}"),
        (types.BUCKET, rf"//s3(?:[.-][.a-z0-9-]{{1,40}})?{_AMAZON}/{_BUCKET}"),
        (types.DB_CLUSTER, rf"{_LABEL}\.cluster-(?:ro-)?{_DATABASE}"),
        (types.DB_INSTANCE, rf"{_LABEL}\.{_DATABASE}"),
        (types.QUEUE, rf"//sqs\.{_REGION}{_AMAZON}/{_ACCOUNT}/(?P<name>[\w.-]+)"),
        (types.REPOSITORY, rf"{_ACCOUNT}\.dkr\.ecr\.{_REGION}{_AMAZON}/(?P<name>[\w./-]+)"),
        (types.USER_POOL, rf"cognito-idp\.{_REGION}{_AMAZON}/(?P<name>[\w-]+)"),
    )
]
_ADDRESS_SIGNS = ("amazonaws.com", "s3://", ":apigateway:")
_EC2_ID = re.compile(
    r"\b(?:acl|eipalloc|eni|fs|fsap|i|igw|lt|nat|pcx|pl|rtb|sg|subnet|tgw|tgw-attach|tgw-rtb|vgw"
    r"|vol|vpc|vpce|vpce-svc)-[0-9a-f]{8,17}\b"
)
# Other accounts and regions use these through resource sharing, peering and PrivateLink.
_SHAREABLE = re.compile(r"(?:pl|subnet|tgw|vpc|vpce-svc)-[0-9a-f]+")
_WILDCARD_END = re.compile(r"(?<=\w)[/:]?\*$")
_QUALIFIED = re.compile(r"(?:function|stateMachine):[^:/]+:[\w-]+")

# The start of an ARN's last field that names the resource itself, not something inside it.
_RESOURCE_ITSELF = {
    "appsync": re.compile(r"apis/[^/]+"),
    "dynamodb": re.compile(r"table/[^/]+"),
    "es": re.compile(r"domain/[^/]+"),
    "execute-api": re.compile(r"[^/]+"),
    "kinesis": re.compile(r"stream/[^/]+"),
    "lambda": re.compile(r"function:[^:/]+|layer:[^:]+:[0-9]+"),
    "logs": re.compile(r"log-group:[^:]+"),
    "s3": re.compile(r"[^/]+"),
    "secretsmanager": re.compile(r"secret:[^:]+?(?=(?:-\?{6}|-?\*)?(?::|$))"),
    "states": re.compile(r"stateMachine:[^:]+"),
}
_WITHOUT_REGION = frozenset({"cloudfront", "iam", "route53", "s3"})
_WITHOUT_ACCOUNT = frozenset({"route53", "s3"})


class Arn(NamedTuple):
    service: str
    region: str
    account: str
    resource: str

    @property
    def thing(self) -> Thing:
        resource = _WILDCARD_END.sub("", self.resource)
        if self.service == "iam":  # names are unique whatever their path and case
            resource = f"{resource.partition('/')[0]}/{resource.rpartition('/')[2]}".lower()
        elif self.service == "ssm":
            resource = resource.replace("parameter//", "parameter/").partition(":")[0]
        elif self.service == "ec2":
            return _ec2_thing(self.account, self.region, resource.rpartition("/")[2])
        elif self.service == "elasticloadbalancing":  # its host has its name, in any case
            resource = re.sub(r"^(loadbalancer)/\w+/([^/]+)/\w+$", r"\1/\2", resource).lower()
        elif self.service in _RESOURCE_ITSELF:
            itself = _RESOURCE_ITSELF[self.service].match(resource)
            resource = itself[0] if itself else resource
        return Thing(self.account, self.region, f"{self.service}:{resource}")

    @property
    def qualified(self) -> Thing | None:
        """The alias or version, where the ARN names one as well as a function or state machine."""
        found = _QUALIFIED.match(self.resource)
        return Thing(self.account, self.region, f"{self.service}:{found[0]}") if found else None


def parse_arn(text: str) -> Arn | None:
    found = _ARN.match(text)
    return Arn(*found.groups()) if found else None


def partition_of(stack: Stack) -> str:
    return stack.id.split(":")[1]


def arn_of(kind: str, name: str, stack: Stack) -> str | None:
    """The ARN of a resource of the stack's account and region, given its name or physical id."""
    if name.startswith("arn:"):
        return name
    if kind not in types.ARN_FORMATS:
        return None
    service, _, prefix = types.ARN_FORMATS[kind].partition(":")
    if queue := _QUEUE_URL.fullmatch(name):
        name = queue[2]
    region = "" if service in _WITHOUT_REGION else stack.region
    account = "" if service in _WITHOUT_ACCOUNT else stack.account
    return f"arn:{partition_of(stack)}:{service}:{region}:{account}:{prefix}{name}"


def thing_named(kind: str, name: str, stack: Stack) -> Thing | None:
    arn = parse_arn(arn_of(kind, name, stack) or "")
    return arn.thing if arn else None


def things_in(text: str, stack: Stack) -> Iterator[Thing]:
    """What a string names by ARN, address or EC2 id, anywhere in it."""
    for arn in map(Arn._make, _ARN.findall(text)):
        yield from filter(None, (arn.thing, arn.qualified))
    for name in _EC2_ID.findall(text):
        yield _ec2_thing(stack.account, stack.region, name)
    if any(sign in text for sign in _ADDRESS_SIGNS):
        for kind, pattern in _ADDRESSES:
            for found in pattern.finditer(text):
                place: dict[str, Any] = found.groupdict()
                name = place.pop("name")
                if thing := thing_named(kind, name, replace(stack, **place)):
                    yield thing


def _ec2_thing(account: str, region: str, name: str) -> Thing:
    place = ("", "") if _SHAREABLE.fullmatch(name) else (account, region)
    return Thing(*place, f"ec2:{name}")
