"""Recognizing who made a stack, from its description alone."""

import re

from ..model.stack import Stack

# The janitor's own templates have this output, whatever their stacks are called.
OWN_OUTPUT = "CdkJanitorComponent"

_BY_NAME = {
    "a CDK bootstrap stack": re.compile(r"CDKToolkit.*"),
    "a StackSet instance": re.compile(r"StackSet-.+"),
    "a Control Tower stack": re.compile(r"AWSControlTower.+"),
    "a Service Catalog product": re.compile(r"SC-[0-9]{12}-pp-.+"),
    "an Elastic Beanstalk environment": re.compile(r"awseb-.+"),
    "an Amplify backend": re.compile(r"amplify-.+"),
    "part of cdk-janitor": re.compile(r"cdk-janitor(-hub|-member)?"),
}
_BY_TAG = {
    "aws:servicecatalog:provisionedProductArn": "a Service Catalog product",
    "elasticbeanstalk:environment-id": "an Elastic Beanstalk environment",
    "amplify:deployment-type": "an Amplify backend",
}
_BOOTSTRAP_PARAMETERS = frozenset(
    {"TrustedAccounts", "BootstrapVariant", "CloudFormationExecutionPolicies"}
)
_BOOTSTRAP_DESCRIPTIONS = ("resources needed to deploy AWS CDK apps", "The CDK Toolkit Stack")
_CDK_ROLE = re.compile(r":role/cdk-[\w-]+-cfn-exec-role-")


def platform_kind(stack: Stack) -> str | None:
    """What kind of platform stack this is, in words, or None for any other."""
    if OWN_OUTPUT in stack.outputs:
        return "part of cdk-janitor"
    if _is_bootstrap(stack):
        return "a CDK bootstrap stack"
    named = (kind for kind, name in _BY_NAME.items() if name.fullmatch(stack.name))
    tagged = (kind for tag, kind in _BY_TAG.items() if tag in stack.tags)
    return next(named, None) or next(tagged, None)


def made_by_cdk(stack: Stack) -> bool:
    marked = any(
        p == "BootstrapVersion" or p.startswith("AssetParameters") for p in stack.parameters
    )
    return marked or bool(_CDK_ROLE.search(stack.role_arn or ""))


def _is_bootstrap(stack: Stack) -> bool:
    # Ordinary CDK stacks take BootstrapVersion as a parameter. Only the bootstrap stack outputs it.
    return (
        "BootstrapVersion" in stack.outputs
        or not _BOOTSTRAP_PARAMETERS.isdisjoint(stack.parameters)
        or any(words in stack.description for words in _BOOTSTRAP_DESCRIPTIONS)
    )
