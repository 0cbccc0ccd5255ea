"""The list of types that their template wholly describes, held against CloudFormation's schemas."""

import json
import re
from importlib.resources import files

from cfnlint.schema import PROVIDER_SCHEMA_MANAGER as SCHEMAS

from chalicelib.resources.described import wholly_described
from chalicelib.resources.schemas import schema_of
from chalicelib.resources.types import type_of

KINDS = set(SCHEMAS.get_resource_types("us-east-1"))
# What the service issues, and what it is asked to destroy along with the resource.
ISSUED = re.compile(
    r"(?:Secret|Password|(?<!Client)Token|ApiKey|PublicIps?|(?<!Private)IpAddress|NameServers)$"
)
DESTROYS = re.compile(r"Empty|Recursive|Force.*Delet|Final.*Snapshot|DeleteRep|DeletionPolicy")
JOINS = re.compile(r"(?:Associations?|Attachment|Permissions?|(?:Resource|Bucket|Point)Policy)$")
IDENTIFIES = re.compile(r"(?i)(?:arn|id|identifier|name|status|state|time|at|date|version|type)$")
# The schemas say that these only join two things, but there is more to them, or we cannot tell.
DOUBTFUL = """
    APIPortal::ProductManagedApiAssociation AmplifyGen3::DomainAssociation
    CleanRooms::ConfiguredTableAssociation CleanRoomsML::ConfiguredModelAlgorithmAssociation
    CodeGuruReviewer::RepositoryAssociation Connect::DataLakeAssociation DevOpsAgent::Association
    DirectConnect::DirectConnectGatewayAssociation EC2::TransitGatewayNetworkFunctionAttachment
    FSx::DataRepositoryAssociation GuardDuty::CustomDetectionRuleAssociation
    NetworkManager::ContextStoreAssociation NetworkManager::SseConnectTransitGatewayAttachment
    Organizations::ResourcePolicy RAM::SourceAssociation SecurityHub::PolicyAssociation
"""


def schema(kind):
    return SCHEMAS.get_resource_schema("us-east-1", kind).schema


def made_by_the_service(kind):
    return [path.rpartition("/")[2] for path in schema(kind).get("readOnlyProperties", ())]


def test_every_listed_type_exists_and_no_record_says_more_of_its_data():
    assert wholly_described() <= KINDS
    records = map(type_of, wholly_described())
    assert [r.name for r in records if r.stateless or r.data_if or r.data_if_filled] == []


def test_no_schema_shows_that_a_listed_type_loses_something():
    spec = files("cfnlint") / "data/AdditionalSpecs/StatefulResources.json"
    assert not wholly_described() & json.loads(spec.read_text())["ResourceTypes"].keys()
    signs = {
        (kind, name)
        for kind in wholly_described()
        for name in (
            *filter(ISSUED.search, made_by_the_service(kind)),
            *filter(DESTROYS.search, schema(kind)["properties"]),
            *(flag.path[-1] for flag in schema_of(kind).protections),
        )
    }
    assert signs == set()


def test_every_type_whose_schema_shows_only_a_link_or_a_grant_has_been_judged():
    plain = {
        kind
        for kind in filter(JOINS.search, KINDS)
        if all(map(IDENTIFIES.search, made_by_the_service(kind))) and not type_of(kind).stateless
    }
    assert plain - wholly_described() <= {f"AWS::{name}" for name in DOUBTFUL.split()}
