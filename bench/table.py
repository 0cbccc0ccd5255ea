"""A stand-in for DynamoDB that counts capacity as DynamoDB bills it.

An emulator would take more of the two cores than the janitor does. This keeps DynamoDB's limits on
items, pages and transactions, and checks no condition: nothing in the benchmark races.
"""

import base64
from bisect import bisect_left, bisect_right, insort
from collections import Counter, defaultdict
from math import ceil

from orgsim.call import AwsError

ITEM_LIMIT = 400 * 1024
_PAGE_LIMIT = 2**20
_TRANSACTION_LIMIT = 100


class MeteredTable:
    def __init__(self):
        self.items = {}
        self.used = Counter()
        self.largest_item = 0
        self._sort_keys = defaultdict(list)
        self._due = {}
        self._padding = {}

    def serve(self, world):
        world.on("dynamodb:BatchGetItem", self._batch_get)
        world.on("dynamodb:DeleteItem", lambda call: self._delete(call.params))
        world.on("dynamodb:PutItem", lambda call: self._put(call.params))
        world.on("dynamodb:Query", self._query)
        world.on("dynamodb:TransactWriteItems", self._transact)

    def load(self, items):
        """In bulk, and unmetered."""
        new = {_key(item): item for item in items}
        for partition, sort in new.keys() - self.items.keys():
            self._sort_keys[partition].append(sort)
        self.items |= new
        for sort_keys in self._sort_keys.values():
            sort_keys.sort()

    def repeat(self, partition, sort_keys):
        """Pad a partition with its last item under each key. A million fit, as none is stored."""
        self._padding[partition] = self.items[partition, self._sort_keys[partition][-1]]
        self._sort_keys[partition] = sorted([*self._sort_keys[partition], *sort_keys])

    def _item(self, key):
        if key in self.items or key[0] not in self._padding:
            return self.items.get(key)
        sort_keys = self._sort_keys[key[0]]
        is_there = bisect_right(sort_keys, key[1]) > bisect_left(sort_keys, key[1])
        return self._padding[key[0]] | _key_item(key) if is_there else None

    def _batch_get(self, call):
        ((name, request),) = call.params["RequestItems"].items()
        found = [self._item(_key(key)) for key in request["Keys"]]
        self.used["read units"] += sum(_units(_size(item), 4096) for item in found)
        return {"Responses": {name: list(filter(None, found))}}

    def _query(self, call):
        values = {k: v["S"] for k, v in call.params["ExpressionAttributeValues"].items()}
        if "IndexName" in call.params:
            due = [key for key, at in self._due.items() if at <= values[":now"]]
            self.used["read units"] += _units(300 * len(due), 4096) / 2
            return {"Items": [_key_item(key) for key in due]}
        partition, sort_keys = values[":pk"], self._sort_keys[values[":pk"]]
        start = bisect_left(sort_keys, values.get(":first", ""))
        end, forwards = (
            bisect_right(sort_keys, values[":last"]),
            call.params.get("ScanIndexForward", True),
        )
        if (after := call.params.get("ExclusiveStartKey")) and forwards:
            start = bisect_right(sort_keys, after["sk"]["S"])
        elif after:
            end = bisect_left(sort_keys, after["sk"]["S"])
        reply, size = {"Items": []}, 0
        for sort in map(sort_keys.__getitem__, range(start, end)[:: 1 if forwards else -1]):
            reply["Items"].append(self._item((partition, sort)))
            size += _size(reply["Items"][-1])
            if size >= _PAGE_LIMIT or len(reply["Items"]) == call.params.get("Limit"):
                reply["LastEvaluatedKey"] = _key_item((partition, sort))
                break
        self.used["read units"] += _units(size, 4096)
        return reply

    def _transact(self, call):
        if len(call.params["TransactItems"]) > _TRANSACTION_LIMIT:
            raise AwsError("ValidationException", "too many items in one transaction")
        for step in call.params["TransactItems"]:
            ((kind, params),) = step.items()
            {"Put": self._put, "Delete": self._delete, "ConditionCheck": self._check}[kind](
                params, price=2
            )
        return {}

    def _put(self, params, price=1):
        item = params["Item"]
        if isinstance(body := item.get("body", {}).get("B"), str):  # as it comes over HTTP
            item = item | {"body": {"B": base64.b64decode(body)}}
        if _size(item) > ITEM_LIMIT:
            raise AwsError("ValidationException", "Item size has exceeded the maximum allowed size")
        self.largest_item = max(self.largest_item, _size(item))
        old = self._replace(_key(item), item, price)
        return {"Attributes": old} if old else {}

    def _delete(self, params, price=1):
        self._replace(_key(params["Key"]), None, price)
        return {}

    def _check(self, params, price):
        self.used["write units"] += price * _units(_size(self.items.get(_key(params["Key"]))), 1024)

    def _replace(self, key, new, price):
        old, was_due = self.items.pop(key, None), self._due.pop(key, None)
        if new:
            self.items[key] = new
        if new and "due" in new:
            self._due[key] = new["due"]["S"]
        if new and not old:
            insort(self._sort_keys[key[0]], key[1])
        if old and not new:
            self._sort_keys[key[0]].remove(key[1])
        is_due = self._due.get(key)
        index_writes = 0 if is_due == was_due else bool(is_due) + bool(was_due)
        self.used["write units"] += price * _units(max(_size(old), _size(new)), 1024) + index_writes
        self.used["items written"] += 1
        return old

    @property
    def megabytes(self):
        return sum(_size(item) + 100 for item in self.items.values()) / 2**20


def _key(item):
    return item["pk"]["S"], item["sk"]["S"]


def _key_item(key):
    return {"pk": {"S": key[0]}, "sk": {"S": key[1]}}


def _size(item):
    return sum(len(name) + len(*value.values()) for name, value in (item or {}).items())


def _units(size, unit):
    return max(1, ceil(size / unit))
