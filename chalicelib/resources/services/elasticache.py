from ..records import ResourceType, stateless

TYPES = [
    ResourceType("AWS::ElastiCache::ServerlessCache", front_door=lambda _: True),
    ResourceType("AWS::ElastiCache::CacheCluster", takes_snapshots=True, front_door=lambda _: True),
    ResourceType(
        "AWS::ElastiCache::ReplicationGroup", takes_snapshots=True, front_door=lambda _: True
    ),
    *stateless("ElastiCache", "ParameterGroup SubnetGroup"),
]
