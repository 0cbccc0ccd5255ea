"""The table's definition, for `create-table` and for the hub's template alike."""

from typing import Any

# Every item carries it. Raise it, with a migration, when older code could misread an item.
FORMAT = 2
DUE_INDEX = "due"

TABLE_DEFINITION: dict[str, Any] = {
    "BillingMode": "PAY_PER_REQUEST",
    "AttributeDefinitions": [
        {"AttributeName": name, "AttributeType": "S"} for name in ("pk", "sk", "agenda", "due")
    ],
    "KeySchema": [
        {"AttributeName": "pk", "KeyType": "HASH"},
        {"AttributeName": "sk", "KeyType": "RANGE"},
    ],
    "GlobalSecondaryIndexes": [
        {
            "IndexName": DUE_INDEX,
            "KeySchema": [
                {"AttributeName": "agenda", "KeyType": "HASH"},
                {"AttributeName": "due", "KeyType": "RANGE"},
            ],
            "Projection": {"ProjectionType": "KEYS_ONLY"},
        }
    ],
}
EXPIRES = "expires"
TIME_TO_LIVE = {"AttributeName": EXPIRES, "Enabled": True}
POINT_IN_TIME_RECOVERY = {"PointInTimeRecoveryEnabled": True}
