from ..records import ResourceType, stateless

TYPES = [
    ResourceType("AWS::SES::ReceiptRule", stateless=True, front_door=lambda _: True),
    *stateless("SES", "ConfigurationSet ConfigurationSetEventDestination ReceiptRuleSet Template"),
]
