from ..records import ResourceType, Setting, stateless

TYPES = [
    ResourceType("AWS::IoT::Logging", settings=[Setting("IoT logging")]),
    *stateless("IoT", "TopicRule"),
]
