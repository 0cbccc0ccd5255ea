from ..records import stateless

TYPES = stateless("CloudFormation", "Stack WaitCondition WaitConditionHandle")
