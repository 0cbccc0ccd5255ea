from ..records import ResourceType, stateless

TYPES = [
    ResourceType("AWS::ElastiCache::CacheCluster", takes_snapshots=True),
    ResourceType("AWS::ElastiCache::ReplicationGroup", takes_snapshots=True),
    *stateless("ElastiCache", "ParameterGroup SubnetGroup"),
]
