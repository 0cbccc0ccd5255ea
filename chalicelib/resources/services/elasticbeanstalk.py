from ..records import ResourceType

TYPES = [
    ResourceType("AWS::ElasticBeanstalk::Environment", front_door=lambda _: True),
]
