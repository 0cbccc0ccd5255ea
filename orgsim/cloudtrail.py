"""CloudTrail's event history, following botocore's model of LookupEvents."""

import json
from datetime import UTC, datetime, timedelta

from .call import AwsError, Call, Reply, present
from .world import Event

_KEPT = timedelta(days=90)
_PAGE = 50
# The other keys of the model are valid too, and match nothing here.
_FIELDS = {"EventName": "name", "EventSource": "source", "Username": "user"}
_OTHER_KEYS = {"AccessKeyId", "EventId", "ReadOnly", "ResourceName", "ResourceType"}


def record(call: Call) -> None:
    """Whoever makes it, and whether or not it succeeds."""
    params = {name[0].lower() + name[1:]: value for name, value in call.params.items()}
    user = call.world.sessions.get(call.role or "", call.world.caller_arn.rpartition("/")[2])
    name = call.action.partition(":")[2]
    event = Event(call.world.now(), name, params or None, call.user_agent, user)
    call.world.trail[call.account, call.region].append(event)


def lookup_events(call: Call) -> Reply:
    now, filters = call.world.now(), call.params.get("LookupAttributes", [])
    keys = [each["AttributeKey"] for each in filters]
    if len(keys) > 1 or not set(keys) <= _FIELDS.keys() | _OTHER_KEYS:
        raise AwsError("InvalidLookupAttributesException", "Specify one valid lookup attribute.")
    if not 1 <= call.params.get("MaxResults", _PAGE) <= _PAGE:
        raise AwsError("InvalidMaxResultsException", "MaxResults must be from 1 to 50.")
    start, end = _time(call, "StartTime", now - _KEPT), _time(call, "EndTime", now)
    if start > end:
        raise AwsError("InvalidTimeRangeException", "The start time is after the end time.")
    start, arrived = max(start, now - _KEPT), now - call.world.trail_lag
    events = call.world.trail[call.account, call.region]
    for each in filters:
        field = _FIELDS.get(each["AttributeKey"], "")
        events = [e for e in events if getattr(e, field, None) == each["AttributeValue"]]
    found = [e for e in events if e.at <= arrived and start <= e.second <= end]
    return call.page("Events", sorted(found, key=lambda e: e.at, reverse=True), _PAGE, _event)


def _time(call: Call, name: str, default: datetime) -> datetime:
    value = call.params.get(name, default)
    return value if isinstance(value, datetime) else datetime.fromtimestamp(value, UTC)


def _event(event: Event) -> Reply:
    document = {
        "eventVersion": "1.08",
        "eventTime": f"{event.second:%Y-%m-%dT%H:%M:%SZ}",
        "eventSource": event.source,
        "eventName": event.name,
        "userAgent": event.user_agent,
        "requestParameters": event.parameters,
    }
    return present(
        EventName=event.name,
        EventTime=event.second,
        EventSource=event.source,
        Username=event.user,
        CloudTrailEvent=json.dumps(document),
    )


ACTIONS = {"cloudtrail:LookupEvents": lookup_events}
