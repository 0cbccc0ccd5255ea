from ..records import stateless

TYPES = stateless("CDK", "Metadata")
