from typing import Any

from ...model.forecast import Part
from ..records import AMAZON, REGION, Address, Calls, Probe, ResourceType, Setting, stateless


def _is_protected(call: Calls, part: Part) -> Any:
    pool = call("cognito-idp:DescribeUserPool", UserPoolId=part.physical_id)["UserPool"]
    return pool.get("DeletionProtection") == "ACTIVE"


TYPES = [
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
        arn="cognito-idp:userpool/",
        named_by=["userpool"],
        addresses=[Address(rf"cognito-idp\.{REGION}{AMAZON}/(?P<name>[\w-]+)")],
    ),
    *stateless(
        "Cognito",
        """ManagedLoginBranding UserPoolClient UserPoolDomain UserPoolIdentityProvider
        UserPoolResourceServer UserPoolUICustomizationAttachment""",
    ),
]
