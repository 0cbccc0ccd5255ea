from ..records import ResourceType, Setting

TYPES = [
    ResourceType("AWS::IoT::TopicRule", stateless=True, front_door=lambda _: True),
    ResourceType("AWS::IoT::Logging", settings=[Setting("IoT logging")]),
]
