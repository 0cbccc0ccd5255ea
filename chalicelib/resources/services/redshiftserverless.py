from ..records import ResourceType, Serving

TYPES = [
    ResourceType(
        "AWS::RedshiftServerless::Workgroup",
        serves=Serving("NamespaceName"),
        front_door=lambda _: True,
    )
]
