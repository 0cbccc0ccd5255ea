from ..records import ArnService, Calls, Probe, ResourceType, Setting, stateless
from ..templates.resolve import as_list, strings


def _can_serve_cloudformation(call: Calls, arn: str) -> bool:
    """A role that CloudFormation cannot assume is as good as gone.

    False only when that is sure: no statement allows the service, whatever its conditions.
    """
    role = call("iam:GetRole", RoleName=arn.rpartition("/")[2])["Role"]
    policy = role.get("AssumeRolePolicyDocument")
    if not isinstance(policy, dict):
        return True
    allowing = (s for s in as_list(policy.get("Statement")) if s.get("Effect") == "Allow")
    principals = strings([statement.get("Principal", "*") for statement in allowing])
    return any(name == "*" or name.startswith("cloudformation.") for _, name in principals)


def _itself(resource: str) -> str:
    """Names are unique whatever their path and case."""
    return f"{resource.partition('/')[0]}/{resource.rpartition('/')[2]}".lower()


TYPES = [
    ResourceType("AWS::IAM::Group", stateless=True, arn="iam:group/", named_by=["groups"]),
    ResourceType(
        "AWS::IAM::GroupPolicy",
        stateless=True,
        settings=[Setting("inline group policy", ("GroupName", "PolicyName"), regional=False)],
    ),
    ResourceType(
        "AWS::IAM::InstanceProfile",
        stateless=True,
        arn="iam:instance-profile/",
        named_by=["instanceprofile"],
    ),
    ResourceType(
        "AWS::IAM::Policy",
        stateless=True,
        settings=[
            Setting("inline group policy", ("Groups", "PolicyName"), regional=False),
            Setting("inline role policy", ("Roles", "PolicyName"), regional=False),
            Setting("inline user policy", ("Users", "PolicyName"), regional=False),
        ],
    ),
    ResourceType(
        "AWS::IAM::Role",
        stateless=True,
        arn="iam:role/",
        own_name="RoleName",
        named_by=["role", "roles"],
    ),
    ResourceType(
        "AWS::IAM::RolePolicy",
        stateless=True,
        settings=[Setting("inline role policy", ("RoleName", "PolicyName"), regional=False)],
    ),
    ResourceType("AWS::IAM::User", arn="iam:user/", named_by=["users"]),
    ResourceType(
        "AWS::IAM::UserPolicy",
        stateless=True,
        settings=[Setting("inline user policy", ("UserName", "PolicyName"), regional=False)],
    ),
    ResourceType(
        "AWS::IAM::UserToGroupAddition",
        stateless=True,
        settings=[Setting("group membership", ("GroupName", "Users"), regional=False)],
    ),
    *stateless("IAM", "ManagedPolicy OIDCProvider"),
]
ARNS = [
    ArnService(
        "iam",
        _itself,
        has_region=False,
        exists=Probe(_can_serve_cloudformation, ["iam:GetRole"], not_found=["NoSuchEntity"]),
    )
]
