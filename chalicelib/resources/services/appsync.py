from ...model.forecast import Part
from ..obstacles import last_name
from ..records import ArnService, Metrics, ResourceType, dimension, start_matching, stateless


def _id(part: Part) -> str:
    return last_name(part.physical_id)


_CONNECTIONS = {"ConnectSuccess": "connection"}


TYPES = [
    ResourceType(
        "AWS::AppSync::Api",
        stateless=True,
        metrics=[
            Metrics(
                "Event API",
                "AWS/AppSync",
                {"Latency": "request"},
                dimension("EventAPIId", _id),
                statistic="SampleCount",
            ),
            Metrics(
                "Event API's subscriptions",
                "AWS/AppSync",
                _CONNECTIONS,
                dimension("EventAPIId", _id),
            ),
        ],
    ),
    ResourceType(
        "AWS::AppSync::GraphQLApi",
        stateless=True,
        own_log_group="/aws/appsync/apis/",
        metrics=[
            Metrics(
                "GraphQL API",
                "AWS/AppSync",
                {"Latency": "request"},
                dimension("GraphQLAPIId", _id),
                statistic="SampleCount",
            ),
            Metrics(
                "GraphQL API's subscriptions",
                "AWS/AppSync",
                _CONNECTIONS,
                dimension("GraphQLAPIId", _id),
            ),
        ],
    ),
    *stateless(
        "AppSync",
        """ApiCache ChannelNamespace DataSource DomainName DomainNameApiAssociation
        FunctionConfiguration GraphQLSchema Resolver SourceApiAssociation""",
    ),
]
ARNS = [ArnService("appsync", start_matching(r"apis/[^/]+"))]
