from ..records import ResourceType, if_given

TYPES = [
    ResourceType("AWS::Bedrock::Agent", stateless=True, data_if=if_given("MemoryConfiguration")),
]
