from ...model.forecast import Part
from ..records import DataIf, Links, ResourceType, stateless

_VERSION = "AWS::AppConfig::HostedConfigurationVersion"


def _is_filled_by_hand(profile: Part, links: Links) -> bool:
    is_hosted = profile.properties.get("LocationUri") == "hosted"
    return is_hosted and not links.sources(profile, _VERSION)


TYPES = [
    ResourceType(
        "AWS::AppConfig::ConfigurationProfile",
        stateless=True,
        data_if=DataIf("If it is hosted, and the tree has no version of it", _is_filled_by_hand),
    ),
    # CDK retains every version.
    ResourceType(_VERSION, is_passive=True),
    *stateless("AppConfig", "Application Deployment DeploymentStrategy Environment"),
]
