import re
from functools import partial

from ...model.forecast import Part
from ...model.thing import Thing
from ..records import (
    ResourceType,
    Setting,
    Things,
)

_ID = re.compile(r"([\w-]+)\|([0-9a-f-]+)\|(REGIONAL|CLOUDFRONT)")


def _by_arn(word: str, part: Part) -> Things | None:
    """The physical id is name|id|scope."""
    if not (found := _ID.fullmatch(part.physical_id)):
        return None
    scope = "regional" if found[3] == "REGIONAL" else "global"
    return [Thing(*part.stack.place, f"wafv2:{scope}/{word}/{found[1]}/{found[2]}")]


TYPES = [
    ResourceType("AWS::WAFv2::IPSet", things=partial(_by_arn, "ipset")),
    ResourceType(
        "AWS::WAFv2::LoggingConfiguration",
        stateless=True,
        settings=[Setting("web ACL logging", ("ResourceArn",))],
    ),
    ResourceType(
        "AWS::WAFv2::RegexPatternSet", stateless=True, things=partial(_by_arn, "regexpatternset")
    ),
    ResourceType("AWS::WAFv2::RuleGroup", stateless=True, things=partial(_by_arn, "rulegroup")),
    ResourceType("AWS::WAFv2::WebACL", stateless=True, things=partial(_by_arn, "webacl")),
    ResourceType(
        "AWS::WAFv2::WebACLAssociation",
        stateless=True,
        settings=[Setting("web ACL association", ("ResourceArn",))],
    ),
]
