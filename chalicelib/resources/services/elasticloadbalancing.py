from ..records import Metrics, ResourceType, dimension

TYPES = [
    ResourceType(
        "AWS::ElasticLoadBalancing::LoadBalancer",
        stateless=True,
        metrics=[
            Metrics(
                "Classic Load Balancer",
                "AWS/ELB",
                {"RequestCount": "request"},
                dimension("LoadBalancerName"),
            )
        ],
    ),
]
