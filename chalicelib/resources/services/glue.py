from ..records import ResourceType, stateless

TYPES = [
    ResourceType("AWS::Glue::Job", stateless=True, arn="glue:job/"),
    *stateless("Glue", "Classifier Connection Crawler Trigger Workflow"),
]
