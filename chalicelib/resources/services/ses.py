from ..records import stateless

TYPES = stateless(
    "SES",
    """ConfigurationSet ConfigurationSetEventDestination ReceiptRule ReceiptRuleSet
        Template""",
)
