"""The Chalice app's functions on the in-memory organization, with queues in place of SQS.

Each function is held to its shipped policy, partition keys included, which no emulator does.
"""

import json
import os
from collections import deque
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from io import StringIO
from types import SimpleNamespace

from app import app
from chalicelib.api.client import RemoteHub
from chalicelib.handlers import invocation
from chalicelib.table.rows import Check, Count, Delete, Put
from installer.names import Function
from installer.permissions import statements_of
from tests.support import iam
from tests.support.org import CI

_WRITES = {Put: "PutItem", Delete: "DeleteItem", Check: "ConditionCheckItem", Count: "UpdateItem"}
_TABLE = "table/cdk-janitor"
_QUEUES = {"ScanQueue": Function.SCAN, "CaseQueue": Function.CASE}
SCHEDULED = dict.fromkeys(
    ("version", "account", "region", "detail", "detail-type", "id", "resources", "source", "time")
)


class NotPermitted(BaseException):
    """Not an Exception, so that no handler can take it for a passing failure."""


def api_event(method, path, query=None, body=b"", caller=None, headers=None):
    """As API Gateway sends it."""
    return {
        "requestContext": {
            "resourcePath": path,
            "httpMethod": method,
            "identity": {"userArn": caller},
        },
        "multiValueQueryStringParameters": {k: [v] for k, v in (query or {}).items()} or None,
        "headers": headers or {"Content-Type": "application/json"},
        "pathParameters": None,
        "stageVariables": None,
        "body": body.decode() or None,
    }


class Service:
    def __init__(self, org, monkeypatch):
        self.org = org
        self.queues = {name: deque() for name in _QUEUES}
        self.metrics = {}
        self.seconds_allowed = 900
        self.slack = None
        self.largest_reply = 0
        self._function = None
        self._accepted = {}
        os.environ.update(CDK_JANITOR_SCAN_QUEUE="ScanQueue", CDK_JANITOR_CASE_QUEUE="CaseQueue")
        org.gateway.on("sqs:SendMessage", self._accept)
        org.gateway.before.append(self._police_call)
        table = _PolicedTable(org.table, self._require)
        monkeypatch.setattr(
            invocation,
            "_connected",
            lambda _: replace(org.janitor(), table=table, messengers=(self.slack,)),
        )

    def hub(self, caller=CI):
        """The CLI's client, calling as that role."""

        def send(method, path, query, body=b"", **_):
            return self.request(method, path, query, body, caller)

        return RemoteHub(SimpleNamespace(send=send, url="the API"))

    def request(self, method, path, query=None, body=b"", caller=CI):
        self.org.wait(seconds=1)
        with self._running(Function.API) as context:
            response = app(api_event(method, path, query, body, caller), context)
        self.largest_reply = max(self.largest_reply, len(json.dumps(response)))
        return response["statusCode"], response["body"].encode()

    def start(self, function):
        """Run a scheduled function, and nothing that it queues."""
        with self._running(function) as context:
            app.handler_map[function.name.lower()](SCHEDULED, context)

    def sweep(self):
        self.org.wait(seconds=1)
        self.start(Function.SWEEP)
        self.drain()

    def tick(self, times=1):
        for _ in range(times):
            self.org.wait(minutes=5)
            self.start(Function.TICK)
            self.drain()

    def drain(self):
        for queue, worker in _QUEUES.items():
            while self.queues[queue]:
                self.work(worker, self.queues[queue].popleft())

    def work(self, worker, body):
        with self._running(worker) as context:
            event = {"Records": [{"body": body, "receiptHandle": "handle"}]}
            app.handler_map[worker.name.lower()](event, context)

    def waiting(self, queue):
        return sorted((j["task"], j["account_id"]) for j in map(json.loads, self.queues[queue]))

    @contextmanager
    def _running(self, function):
        self._function = function
        try:
            with redirect_stdout(StringIO()) as printed:
                yield SimpleNamespace(
                    invoked_function_arn=function.full_name,
                    get_remaining_time_in_millis=lambda: self.seconds_allowed * 1000,
                )
        finally:
            self._function = None
        for line in map(json.loads, printed.getvalue().splitlines()):
            (directive,) = line["_aws"]["CloudWatchMetrics"]
            self.metrics |= {m["Name"]: line[m["Name"]] for m in directive["Metrics"]}

    def _accept(self, call):
        queue, now = call.params["QueueUrl"], self.org.clock().timestamp()
        identity = (queue, call.params["MessageDeduplicationId"])
        if now - self._accepted.get(identity, 0) >= 300:
            self._accepted[identity] = now
            self.queues[queue].append(call.params["MessageBody"])
        return {}

    def _police_call(self, call):
        if call.role is None:
            resource = call.params.get("QueueUrl") or call.params.get("RoleArn", "*")
            for action in iam.INSTEAD.get(call.action, [call.action]):
                self._require(action, resource.rpartition(":")[2])

    def _require(self, action, resource, partition=None):
        if self._function:
            statements = list(iam.chosen(statements_of(self._function), {"Deletes", "HasSlack"}))
            if not iam.permits(statements, action, resource, partition):
                raise NotPermitted(f"{self._function}: {action} on {resource} {partition or ''}")


class _PolicedTable:
    def __init__(self, table, require):
        self._table = table
        self._require = require

    def get(self, keys):
        keys = list(keys)
        for partition in {key.partition for key in keys}:
            self._require("dynamodb:BatchGetItem", _TABLE, partition)
        return self._table.get(keys)

    def query(self, partition, *bounds, **more):
        self._require("dynamodb:Query", _TABLE, partition)
        return self._table.query(partition, *bounds, **more)

    def due(self, now):
        self._require("dynamodb:Query", f"{_TABLE}/index/due")
        return self._table.due(now)

    def commit(self, writes):
        for write in writes:
            partition = write.key.partition
            self._require(f"dynamodb:{_WRITES[type(write)]}", _TABLE, partition)
            if isinstance(write, Put) and write.body:  # It could have been too large for one item.
                for action in ("dynamodb:PutItem", "dynamodb:DeleteItem"):
                    self._require(action, _TABLE, f"{partition}#PARTS#{write.key.sort}")
        return self._table.commit(writes)
