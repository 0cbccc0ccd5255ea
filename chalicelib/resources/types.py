"""All that the checks know about resource types. A test holds it to CloudFormation's schemas."""

from collections.abc import Mapping
from typing import Any, NamedTuple

BUCKET = "AWS::S3::Bucket"
REPOSITORY = "AWS::ECR::Repository"
PIPELINE = "AWS::CodePipeline::Pipeline"
QUEUE = "AWS::SQS::Queue"
PARAMETER = "AWS::SSM::Parameter"
SECRET = "AWS::SecretsManager::Secret"  # noqa: S105
LOG_GROUP = "AWS::Logs::LogGroup"
KEY = "AWS::KMS::Key"
KEY_ALIAS = "AWS::KMS::Alias"
ROLE = "AWS::IAM::Role"
FUNCTION = "AWS::Lambda::Function"
DB_CLUSTER = "AWS::RDS::DBCluster"
DB_INSTANCE = "AWS::RDS::DBInstance"
TABLE = "AWS::DynamoDB::Table"
USER_POOL = "AWS::Cognito::UserPool"
BALANCER = "AWS::ElasticLoadBalancingV2::LoadBalancer"
CERTIFICATE = "AWS::CertificateManager::Certificate"
ZONE = "AWS::Route53::HostedZone"
API = "AWS::ApiGateway::RestApi"
API_ACCOUNT = "AWS::ApiGateway::Account"
RECORD = "AWS::Route53::RecordSet"
RECORD_GROUP = "AWS::Route53::RecordSetGroup"
METADATA = "AWS::CDK::Metadata"
EXPORT_WRITER = "Custom::CrossRegionExportWriter"
EXPORT_READER = "Custom::CrossRegionExportReader"
PARAMETER_READER = "Custom::CrossRegionStringParameterReader"
ZONE_DELEGATION = "Custom::CrossAccountZoneDelegation"
LOG_POLICY_HANDLER = "Custom::CloudwatchLogResourcePolicy"
TABLE_REPLICA = "Custom::DynamoDBReplica"
SDK_CALL = "Custom::AWS"


def _types(**names_by_service: str) -> frozenset[str]:
    return frozenset(
        f"AWS::{service}::{name}"
        for service, names in names_by_service.items()
        for name in names.split()
    )


# Deploying the template again brings these back whole. Every other type may hold data.
STATELESS = _types(
    ApiGateway="""Account Authorizer BasePathMapping Deployment DocumentationPart
        DocumentationVersion DomainName GatewayResponse Method Model RequestValidator Resource
        RestApi Stage UsagePlan UsagePlanKey VpcLink""",
    ApiGatewayV2="""Api ApiMapping Authorizer Deployment DomainName Integration IntegrationResponse
        Model Route RouteResponse Stage VpcLink""",
    AppConfig="Application Deployment DeploymentStrategy Environment",
    AppRunner="AutoScalingConfiguration ObservabilityConfiguration Service VpcConnector",
    AppSync="""Api ApiCache ApiKey ChannelNamespace DataSource DomainName DomainNameApiAssociation
        FunctionConfiguration GraphQLApi GraphQLSchema Resolver SourceApiAssociation""",
    ApplicationAutoScaling="ScalableTarget ScalingPolicy",
    Athena="NamedQuery PreparedStatement",
    AutoScaling="""AutoScalingGroup LaunchConfiguration LifecycleHook ScalingPolicy ScheduledAction
        WarmPool""",
    Backup="BackupPlan BackupSelection",
    Batch="ComputeEnvironment JobDefinition JobQueue SchedulingPolicy",
    Budgets="Budget",
    CDK="Metadata",
    CertificateManager="Certificate",
    Chatbot="SlackChannelConfiguration",
    CloudFormation="Stack WaitCondition WaitConditionHandle",
    CloudFront="""CachePolicy CloudFrontOriginAccessIdentity Distribution Function KeyGroup
        MonitoringSubscription OriginAccessControl OriginRequestPolicy PublicKey RealtimeLogConfig
        ResponseHeadersPolicy VpcOrigin""",
    CloudWatch="Alarm AnomalyDetector CompositeAlarm Dashboard InsightRule MetricStream",
    CodeBuild="Project",
    CodeDeploy="Application DeploymentConfig DeploymentGroup",
    CodePipeline="Pipeline Webhook",
    CodeStarNotifications="NotificationRule",
    Cognito="""IdentityPoolRoleAttachment ManagedLoginBranding UserPoolClient UserPoolDomain
        UserPoolIdentityProvider UserPoolResourceServer UserPoolUICustomizationAttachment""",
    Config="ConfigRule",
    DocDB="DBClusterParameterGroup DBInstance DBSubnetGroup",
    EC2="""CustomerGateway DHCPOptions EIP EIPAssociation EgressOnlyInternetGateway FlowLog
        InternetGateway LaunchTemplate NatGateway NetworkAcl NetworkAclEntry NetworkInterface
        PlacementGroup PrefixList Route RouteTable SecurityGroup SecurityGroupEgress
        SecurityGroupIngress Subnet SubnetCidrBlock SubnetNetworkAclAssociation
        SubnetRouteTableAssociation TransitGateway TransitGatewayAttachment TransitGatewayRoute
        TransitGatewayRouteTable TransitGatewayRouteTableAssociation
        TransitGatewayRouteTablePropagation TransitGatewayVpcAttachment VPC VPCCidrBlock
        VPCDHCPOptionsAssociation VPCEndpoint VPCEndpointService VPCEndpointServicePermissions
        VPCGatewayAttachment VPCPeeringConnection VPNGateway VPNGatewayRoutePropagation
        VolumeAttachment""",
    ECS="""CapacityProvider Cluster ClusterCapacityProviderAssociations Service TaskDefinition
        TaskSet""",
    EFS="AccessPoint MountTarget",
    ElastiCache="ParameterGroup SubnetGroup",
    ElasticLoadBalancing="LoadBalancer",
    ElasticLoadBalancingV2="Listener ListenerCertificate ListenerRule LoadBalancer TargetGroup",
    Events="ApiDestination Connection EventBus EventBusPolicy Rule",
    Glue="Classifier Connection Crawler Job Trigger Workflow",
    IAM="""Group GroupPolicy InstanceProfile ManagedPolicy OIDCProvider Policy Role RolePolicy
        UserPolicy UserToGroupAddition""",
    IoT="TopicRule",
    KMS="Alias",
    Kinesis="ResourcePolicy StreamConsumer",
    Lambda="""Alias CodeSigningConfig EventInvokeConfig EventSourceMapping Function LayerVersion
        LayerVersionPermission Permission Url Version""",
    Logs="""Delivery DeliveryDestination DeliverySource Destination MetricFilter QueryDefinition
        ResourcePolicy SubscriptionFilter""",
    Neptune="DBClusterParameterGroup DBInstance DBParameterGroup DBSubnetGroup",
    Pipes="Pipe",
    RDS="""DBClusterParameterGroup DBParameterGroup DBProxy DBProxyEndpoint DBProxyTargetGroup
        DBSubnetGroup EventSubscription OptionGroup""",
    Redshift="ClusterParameterGroup ClusterSubnetGroup",
    ResourceGroups="Group",
    Route53="HealthCheck RecordSet RecordSetGroup",
    Route53Resolver="ResolverEndpoint ResolverRule ResolverRuleAssociation",
    S3="AccessPoint BucketPolicy",
    SES="ConfigurationSet ConfigurationSetEventDestination ReceiptRule ReceiptRuleSet Template",
    SNS="Subscription Topic TopicInlinePolicy TopicPolicy",
    SQS="QueueInlinePolicy QueuePolicy",
    SSM="Association Document MaintenanceWindow MaintenanceWindowTarget MaintenanceWindowTask",
    Scheduler="Schedule",
    SecretsManager="ResourcePolicy RotationSchedule SecretTargetAttachment",
    ServiceDiscovery="HttpNamespace Instance PrivateDnsNamespace Service",
    StepFunctions="Activity StateMachine StateMachineAlias StateMachineVersion",
    Synthetics="Canary",
    WAFv2="LoggingConfiguration RegexPatternSet RuleGroup WebACL WebACLAssociation",
    XRay="Group SamplingRule",
)
# A property with which a stateless type keeps data after all.
STATEFUL_WITH = {"AWS::SNS::Topic": "ArchivePolicy"}
# These hold data only if their service says so: messages, or a value written since creation.
STATELESS_WHEN_EMPTY = frozenset({QUEUE, PARAMETER})
# CloudFormation cannot delete these while they hold anything.
MUST_BE_EMPTY = frozenset({BUCKET, REPOSITORY})
LOGS = frozenset({LOG_GROUP, "AWS::Logs::LogStream"})
KEYS = frozenset({KEY, "AWS::KMS::ReplicaKey"})

SNAPSHOT_CAPABLE = _types(
    DocDB="DBCluster",
    EC2="Volume",
    ElastiCache="CacheCluster ReplicationGroup",
    Neptune="DBCluster",
    RDS="DBCluster DBInstance",
    Redshift="Cluster",
)
SNAPSHOT_BY_DEFAULT = frozenset({DB_CLUSTER, DB_INSTANCE})

# How templates ask for deletion protection, for the types whose service is not asked.
PROTECTION_PROPERTIES = (
    "DeleteProtection",
    "DeletionProtected",
    "DeletionProtection",
    "DeletionProtectionEnabled",
    "TerminationProtectionEnabled",
)

# CDK's handlers that, on deletion, remove only what they made or nothing at all.
HARMLESS_HANDLERS = frozenset(
    {
        EXPORT_READER,
        EXPORT_WRITER,
        LOG_POLICY_HANDLER,
        PARAMETER_READER,
        ZONE_DELEGATION,
        "Custom::AWSCDKCfnJson",
        "Custom::AWSCDKCfnJsonStringify",
        "Custom::AWSCDKOpenIdConnectProvider",
        "Custom::DeleteExistingRecordSet",
        "Custom::DescribeCognitoUserPoolClient",
        "Custom::ElasticsearchAccessPolicy",
        "Custom::GluePartitionIndex",
        "Custom::OpenSearchAccessPolicy",
        "Custom::SyntheticsAutoDeleteUnderlyingResources",
        "Custom::Trigger",
        "Custom::UserPoolCloudFrontDomainName",
        "Custom::VpcRestrictDefaultSG",
    }
)


class Eraser(NamedTuple):
    """A CDK handler that deletes from a target when it is itself deleted."""

    deletes: str
    target_type: str
    target_property: str
    # It acts only if this property is given, and is not the value beside it.
    unless: tuple[str, str] | None = None
    loses_data: bool = True
    empties: bool = False


ERASERS = {
    "Custom::CDKBucketDeployment": Eraser(
        "files", BUCKET, "DestinationBucketName", unless=("RetainOnDelete", "true")
    ),
    "Custom::ECRAutoDeleteImages": Eraser(
        "every image", REPOSITORY, "RepositoryName", empties=True
    ),
    "Custom::LogRetention": Eraser(
        "the logs", LOG_GROUP, "LogGroupName", unless=("RemovalPolicy", "retain")
    ),
    "Custom::S3AutoDeleteObjects": Eraser("every object", BUCKET, "BucketName", empties=True),
    "Custom::S3BucketNotifications": Eraser(
        "event notifications", BUCKET, "BucketName", loses_data=False
    ),
}

# How the name begins of the log group that a service makes for a resource.
OWN_LOG_GROUPS = {
    DB_CLUSTER: "/aws/rds/cluster/",
    DB_INSTANCE: "/aws/rds/instance/",
    FUNCTION: "/aws/lambda/",
    "AWS::AppSync::GraphQLApi": "/aws/appsync/apis/",
    "AWS::CodeBuild::Project": "/aws/codebuild/",
    "AWS::DocDB::DBCluster": "/aws/docdb/",
    "AWS::Neptune::DBCluster": "/aws/neptune/",
}

# The service and the text before the name, for types whose physical id is not already an ARN.
ARN_FORMATS = {
    API: "execute-api:",
    BALANCER: "elasticloadbalancing:loadbalancer/",
    BUCKET: "s3:",
    DB_CLUSTER: "rds:cluster:",
    DB_INSTANCE: "rds:db:",
    FUNCTION: "lambda:function:",
    KEY: "kms:key/",
    KEY_ALIAS: "kms:",
    LOG_GROUP: "logs:log-group:",
    PARAMETER: "ssm:parameter/",
    QUEUE: "sqs:",
    REPOSITORY: "ecr:repository/",
    ROLE: "iam:role/",
    SECRET: "secretsmanager:secret:",
    TABLE: "dynamodb:table/",
    USER_POOL: "cognito-idp:userpool/",
    ZONE: "route53:hostedzone/",
    "AWS::ApiGatewayV2::Api": "execute-api:",
    "AWS::CloudFront::Distribution": "cloudfront:distribution/",
    "AWS::CloudWatch::Alarm": "cloudwatch:alarm:",
    "AWS::CodeBuild::Project": "codebuild:project/",
    "AWS::CodePipeline::Pipeline": "codepipeline:",
    "AWS::DocDB::DBCluster": "rds:cluster:",
    "AWS::DynamoDB::GlobalTable": "dynamodb:table/",
    "AWS::ECS::Cluster": "ecs:cluster/",
    "AWS::EFS::FileSystem": "elasticfilesystem:file-system/",
    "AWS::EKS::Cluster": "eks:cluster/",
    "AWS::ElasticLoadBalancing::LoadBalancer": "elasticloadbalancing:loadbalancer/",
    "AWS::Elasticsearch::Domain": "es:domain/",
    "AWS::Events::EventBus": "events:event-bus/",
    "AWS::Glue::Job": "glue:job/",
    "AWS::IAM::Group": "iam:group/",
    "AWS::IAM::InstanceProfile": "iam:instance-profile/",
    "AWS::IAM::User": "iam:user/",
    "AWS::KMS::ReplicaKey": "kms:key/",
    "AWS::Kinesis::Stream": "kinesis:stream/",
    "AWS::KinesisFirehose::DeliveryStream": "firehose:deliverystream/",
    "AWS::Neptune::DBCluster": "rds:cluster:",
    "AWS::OpenSearchService::Domain": "es:domain/",
    "AWS::RDS::DBSubnetGroup": "rds:subgrp:",
    "AWS::SNS::Topic": "sns:",
    "AWS::StepFunctions::StateMachine": "states:stateMachine:",
}

# The physical id of these names the resource that they are attached to, which may well stay.
ATTACHMENTS = _types(
    EC2="VPCDHCPOptionsAssociation VPCEndpointServicePermissions VPCGatewayAttachment",
    Lambda="EventInvokeConfig Url",
    SecretsManager="SecretTargetAttachment",
)
# These stand for one version of a function or state machine, which may well stay.
QUALIFIERS = _types(Lambda="Alias Version", StepFunctions="StateMachineAlias StateMachineVersion")
# The physical id of these is name|id|scope.
WAF_ARN_WORDS = {
    "AWS::WAFv2::IPSet": "ipset",
    "AWS::WAFv2::RegexPatternSet": "regexpatternset",
    "AWS::WAFv2::RuleGroup": "rulegroup",
    "AWS::WAFv2::WebACL": "webacl",
}
# AWS makes up a host for each of these, ending so. Only a stack's outputs tell what it is.
GENERATED_HOSTS = {
    "AWS::CloudFront::Distribution": ".cloudfront.net",
    "AWS::Lambda::Url": ".on.aws",
}

# A property or variable whose name ends so (in any case, with or without "name" or "id") and
# whose value is a bare name is taken to name a resource of this type.
NAMED_BY = {
    "bucket": BUCKET,
    "cluster": "AWS::ECS::Cluster",
    "dbcluster": DB_CLUSTER,
    "dbinstance": DB_INSTANCE,
    "dbsubnetgroup": "AWS::RDS::DBSubnetGroup",
    "deliverystream": "AWS::KinesisFirehose::DeliveryStream",
    "eventbus": "AWS::Events::EventBus",
    "function": FUNCTION,
    "groups": "AWS::IAM::Group",
    "hostedzone": ZONE,
    "instanceprofile": "AWS::IAM::InstanceProfile",
    "loggroup": LOG_GROUP,
    "parameter": PARAMETER,
    "queue": QUEUE,
    "repository": REPOSITORY,
    "restapi": API,
    "role": ROLE,
    "roles": ROLE,
    "secret": SECRET,
    "stream": "AWS::Kinesis::Stream",
    "table": TABLE,
    "topic": "AWS::SNS::Topic",
    "userpool": USER_POOL,
    "users": "AWS::IAM::User",
    "valuefrom": PARAMETER,  # a container's secret
}

# The property that fixes a resource's own name. If the resource was removed by hand and another
# stack has made it again, both stacks now own it.
OWN_NAME = {
    BUCKET: "BucketName",
    FUNCTION: "FunctionName",
    KEY_ALIAS: "AliasName",
    LOG_GROUP: "LogGroupName",
    PARAMETER: "Name",
    QUEUE: "QueueName",
    REPOSITORY: "RepositoryName",
    ROLE: "RoleName",
    SECRET: "Name",
    TABLE: "TableName",
    "AWS::CloudWatch::Alarm": "AlarmName",
    "AWS::DynamoDB::GlobalTable": "TableName",
    "AWS::ECS::Cluster": "ClusterName",
    "AWS::Events::EventBus": "Name",
    "AWS::SNS::Topic": "TopicName",
}


class Setting(NamedTuple):
    """Something that two stacks can both declare, and that deleting either one removes."""

    noun: str
    # The properties that say which one. A list names several; none means one for the region.
    identity: tuple[str, ...] = ()
    regional: bool = True


def _inline_policy(holder: str, names: str) -> Setting:
    return Setting(f"inline {holder} policy", (names, "PolicyName"), regional=False)


# What an identifying property comes to when it is left out.
SETTING_DEFAULTS = {"EventBusName": "default"}
SETTINGS = {
    "AWS::CloudWatch::Dashboard": [Setting("dashboard", ("DashboardName",), regional=False)],
    "AWS::Cognito::IdentityPoolRoleAttachment": [Setting("pool roles", ("IdentityPoolId",))],
    "AWS::ECR::RegistryPolicy": [Setting("registry policy")],
    "AWS::ECR::ReplicationConfiguration": [Setting("registry replication")],
    "AWS::ECS::ClusterCapacityProviderAssociations": [Setting("capacity providers", ("Cluster",))],
    "AWS::Events::EventBusPolicy": [Setting("bus statement", ("EventBusName", "StatementId"))],
    "AWS::IAM::GroupPolicy": [_inline_policy("group", "GroupName")],
    "AWS::IAM::Policy": [
        _inline_policy("group", "Groups"),
        _inline_policy("role", "Roles"),
        _inline_policy("user", "Users"),
    ],
    "AWS::IAM::RolePolicy": [_inline_policy("role", "RoleName")],
    "AWS::IAM::UserPolicy": [_inline_policy("user", "UserName")],
    "AWS::IAM::UserToGroupAddition": [
        Setting("group membership", ("GroupName", "Users"), regional=False)
    ],
    "AWS::IoT::Logging": [Setting("IoT logging")],
    "AWS::Kinesis::ResourcePolicy": [Setting("stream policy", ("ResourceArn",))],
    "AWS::Logs::MetricFilter": [Setting("metric filter", ("LogGroupName", "FilterName"))],
    "AWS::Logs::ResourcePolicy": [Setting("log policy", ("PolicyName",))],
    "AWS::Logs::SubscriptionFilter": [Setting("log subscription", ("LogGroupName", "FilterName"))],
    "AWS::S3::BucketPolicy": [Setting("bucket policy", ("Bucket",), regional=False)],
    "AWS::SNS::Subscription": [Setting("subscription", ("TopicArn", "Protocol", "Endpoint"))],
    "AWS::SNS::TopicInlinePolicy": [Setting("topic policy", ("TopicArn",))],
    "AWS::SNS::TopicPolicy": [Setting("topic policy", ("Topics",))],
    "AWS::SQS::QueueInlinePolicy": [Setting("queue policy", ("Queue",))],
    "AWS::SQS::QueuePolicy": [Setting("queue policy", ("Queues",))],
    "AWS::SecretsManager::ResourcePolicy": [Setting("secret policy", ("SecretId",))],
    "AWS::SecretsManager::RotationSchedule": [Setting("secret rotation", ("SecretId",))],
    "AWS::WAFv2::LoggingConfiguration": [Setting("web ACL logging", ("ResourceArn",))],
    "AWS::WAFv2::WebACLAssociation": [Setting("web ACL association", ("ResourceArn",))],
    "Custom::S3BucketNotifications": [
        Setting("bucket notifications", ("BucketName",), regional=False)
    ],
}


def keeps_replica(properties: Mapping[str, Any]) -> bool:
    return properties.get("SkipReplicaDeletion") == "true"


def is_certificate(kind: str, logical_id: str) -> bool:
    """CDK's older DnsValidatedCertificate is a custom resource with no type of its own."""
    return kind == CERTIFICATE or (is_custom(kind) and "CertificateRequestorResource" in logical_id)


def is_custom(kind: str) -> bool:
    return kind.startswith("Custom::") or kind == "AWS::CloudFormation::CustomResource"
