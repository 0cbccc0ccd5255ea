import re

from ...model.forecast import Part
from ..records import (
    ACCOUNT,
    AMAZON,
    REGION,
    Address,
    Calls,
    Metrics,
    Probe,
    ResourceType,
    Setting,
    dimension,
)

_URL = re.compile(r"https?://[^/\s]{1,100}/[0-9]{12}/([\w.-]+)")
_COUNTS = [f"ApproximateNumberOfMessages{state}" for state in ("", "NotVisible", "Delayed")]


def _has_messages(call: Calls, part: Part) -> bool:
    reply = call("sqs:GetQueueAttributes", QueueUrl=part.physical_id, AttributeNames=_COUNTS)
    # A count that is left out is not known to be zero.
    return any(reply.get("Attributes", {}).get(name) != "0" for name in _COUNTS)


def _name(name_or_url: str) -> str:
    return found[1] if (found := _URL.fullmatch(name_or_url)) else name_or_url


TYPES = [
    ResourceType(
        "AWS::SQS::Queue",
        data_if_filled="If it holds messages",
        contents=Probe(
            _has_messages,
            ["sqs:GetQueueAttributes"],
            not_found=["AWS.SimpleQueueService.NonExistentQueue", "QueueDoesNotExist"],
        ),
        metrics=[
            Metrics(
                "SQS queue",
                "AWS/SQS",
                {"NumberOfMessagesSent": "message", "NumberOfMessagesReceived": "received message"},
                dimension("QueueName", lambda part: part.physical_id.rpartition("/")[2]),
            )
        ],
        arn="sqs:",
        name_in_arn=_name,
        own_name="QueueName",
        named_by=["queue"],
        addresses=[Address(rf"//sqs\.{REGION}{AMAZON}/{ACCOUNT}/(?P<name>[\w.-]+)")],
        can_provide=True,
        is_passive=True,
    ),
    ResourceType(
        "AWS::SQS::QueueInlinePolicy",
        stateless=True,
        settings=[Setting("queue policy", ("Queue",))],
    ),
    ResourceType(
        "AWS::SQS::QueuePolicy", stateless=True, settings=[Setting("queue policy", ("Queues",))]
    ),
]
