from ..records import ArnService, ResourceType, start_matching, stateless

TYPES = [
    ResourceType("AWS::AppSync::GraphQLApi", stateless=True, own_log_group="/aws/appsync/apis/"),
    *stateless(
        "AppSync",
        """Api ApiCache ApiKey ChannelNamespace DataSource DomainName DomainNameApiAssociation
        FunctionConfiguration GraphQLSchema Resolver SourceApiAssociation""",
    ),
]
ARNS = [ArnService("appsync", start_matching(r"apis/[^/]+"))]
