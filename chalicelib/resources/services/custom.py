"""The custom resources of CDK, and of well-known construct libraries."""

import re
from dataclasses import replace

from ...model.forecast import Part
from ...model.stack import Stack
from ..arns import parse_arn, thing_named
from ..parameters import parameter_in
from ..records import (
    DataIf,
    DnsRecords,
    Eraser,
    Properties,
    ResourceType,
    Setting,
    Things,
)
from ..templates.parse import mapping
from ..templates.resolve import UNKNOWN, known

_POLICY_NAME = re.compile(r'"policyName":\s*"([^"]+)"')


def _exports_written(part: Part) -> Things:
    writer = mapping(part.properties.get("WriterProps"))
    for name in mapping(writer.get("exports")):
        yield parameter_in(writer.get("region"), name, part.stack)


def _exports_read(properties: Properties, stack: Stack) -> Things:
    imports = mapping(properties.get("ReaderProps")).get("imports")
    for name in imports if isinstance(imports, dict | list) else [None]:
        yield parameter_in(stack.region, name, stack)


def _parameter_read(properties: Properties, stack: Stack) -> Things:
    yield parameter_in(properties.get("Region"), properties.get("ParameterName"), stack)


def _deletes_replica(properties: Properties) -> bool:
    return properties.get("SkipReplicaDeletion") != "true"


def _replica(part: Part) -> Things:
    table, region = known(part.properties.get("TableName")), known(part.properties.get("Region"))
    if table and region and _deletes_replica(part.properties):
        yield thing_named("AWS::DynamoDB::Table", table, replace(part.stack, region=region))


def _policy_deleted(properties: Properties) -> Properties:
    found = _POLICY_NAME.search(str(properties.get("Delete")))
    return {"Delete": found[1] if found else UNKNOWN}


def _delegation(properties: Properties) -> list[Properties]:
    name, zone = properties.get("DelegatedZoneName"), properties.get("ParentZoneId")
    return [{"Name": name, "Type": "NS", "HostedZoneId": zone}]


def _parent_account(properties: Properties, _: Stack) -> str | None:
    role = parse_arn(str(properties.get("AssumeRoleArn")))
    return role.account if role else None


TYPES = [
    ResourceType(
        "Custom::AWS",
        data_if=DataIf("If it has a delete call", lambda part, _: "Delete" in part.properties),
    ),
    ResourceType("Custom::AWSCDK-EKS-KubernetesObjectValue", harmless=True),
    ResourceType("Custom::AWSCDKCfnJson", harmless=True),
    ResourceType("Custom::AWSCDKCfnJsonStringify", harmless=True),
    ResourceType("Custom::AWSCDKOpenIdConnectProvider", harmless=True),
    ResourceType(
        "Custom::CDKBucketDeployment",
        eraser=Eraser(
            "files", "AWS::S3::Bucket", "DestinationBucketName", unless=("RetainOnDelete", "true")
        ),
    ),
    ResourceType(
        "Custom::CloudwatchLogResourcePolicy",
        settings=[Setting("log policy", ("Delete",), read=_policy_deleted)],
        harmless=True,
    ),
    ResourceType(
        "Custom::CrossAccountZoneDelegation",
        dns_records=DnsRecords(
            ("AssumeRoleArn", "DelegatedZoneName", "ParentZoneId"), _delegation, _parent_account
        ),
        harmless=True,
    ),
    ResourceType("Custom::CrossRegionExportReader", reads=_exports_read, harmless=True),
    ResourceType("Custom::CrossRegionExportWriter", things=_exports_written, harmless=True),
    ResourceType("Custom::CrossRegionStringParameterReader", reads=_parameter_read, harmless=True),
    ResourceType("Custom::DeleteExistingRecordSet", harmless=True),
    ResourceType("Custom::DescribeCognitoUserPoolClient", harmless=True),
    ResourceType(
        "Custom::DynamoDBReplica",
        data_if=DataIf(
            "Unless it has `SkipReplicaDeletion`", lambda part, _: _deletes_replica(part.properties)
        ),
        things=_replica,
    ),
    ResourceType(
        "Custom::ECRAutoDeleteImages",
        eraser=Eraser("every image", "AWS::ECR::Repository", "RepositoryName", empties=True),
    ),
    ResourceType("Custom::ElasticsearchAccessPolicy", harmless=True),
    ResourceType("Custom::GluePartitionIndex", harmless=True),
    ResourceType(
        "Custom::LogRetention",
        eraser=Eraser(
            "the logs", "AWS::Logs::LogGroup", "LogGroupName", unless=("RemovalPolicy", "retain")
        ),
    ),
    ResourceType("Custom::OpenSearchAccessPolicy", harmless=True),
    ResourceType(
        "Custom::S3AutoDeleteObjects",
        eraser=Eraser("every object", "AWS::S3::Bucket", "BucketName", empties=True),
    ),
    ResourceType(
        "Custom::S3BucketNotifications",
        settings=[Setting("bucket notifications", ("BucketName",), regional=False)],
        eraser=Eraser("event notifications", "AWS::S3::Bucket", "BucketName", loses_data=False),
    ),
    ResourceType("Custom::SyntheticsAutoDeleteUnderlyingResources", harmless=True),
    ResourceType("Custom::Trigger", harmless=True),
    ResourceType("Custom::UserPoolCloudFrontDomainName", harmless=True),
    ResourceType("Custom::VpcRestrictDefaultSG", harmless=True),
    # cdklabs' cdk-ecr-deployment and deploy-time-build.
    ResourceType("Custom::CDKContainerImageBuild", harmless=True),
    ResourceType("Custom::CDKECRDeployment", harmless=True),
    ResourceType("Custom::CDKNodejsBuild", harmless=True),
    ResourceType("Custom::CDKSociIndexBuild", harmless=True),
    # AWS Solutions Constructs.
    ResourceType("Custom::KmsKeyPolicyUpdater", harmless=True),
    ResourceType("Custom::TemplateWriter", harmless=True),
]
