"""Where the CDK CLI would put a stack that names no account or region."""

import os

import botocore.session
from botocore.exceptions import BotoCoreError
from botocore.utils import IMDSRegionProvider

from ..aws.cloud import Cloud
from ..aws.gateway import BotoGateway
from ..errors import JanitorError

# boto3 reads only the third, so its own region can differ from the one that CDK deploys to.
_REGION_VARIABLES = ("AWS_REGION", "AMAZON_REGION", "AWS_DEFAULT_REGION", "AMAZON_DEFAULT_REGION")


def default_account(profile: str | None = None) -> str:
    return Cloud(BotoGateway(profile)).caller_arn.split(":")[4]


def default_region(profile: str | None = None) -> str:
    if named := next(filter(None, map(os.environ.get, _REGION_VARIABLES)), None):
        return named
    session = botocore.session.Session(profile=profile)
    try:
        profiles = session.full_config["profiles"]
        names = (session.profile or "default", "default")
        configured = (profiles.get(name, {}).get("region") for name in names)
        region = next(filter(None, configured), None) or IMDSRegionProvider(session).provide()
    except BotoCoreError as error:
        raise JanitorError(f"the AWS settings are unusable: {error}") from error
    return str(region or "us-east-1")
