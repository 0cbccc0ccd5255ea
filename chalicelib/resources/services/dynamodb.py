from collections.abc import Iterator
from typing import Any

from ...model.forecast import Part
from ...model.meter import Dimensions
from ..records import ArnService, Calls, Metrics, Probe, ResourceType, dimension, start_matching
from ..templates.parse import mapping
from ..templates.resolve import as_list, known


def _is_protected(call: Calls, part: Part) -> Any:
    table = call("dynamodb:DescribeTable", TableName=part.physical_id)["Table"]
    return table.get("DeletionProtectionEnabled")


def _indexes(part: Part) -> Iterator[Dimensions]:
    for index in as_list(part.properties.get("GlobalSecondaryIndexes")):
        if part.physical_id and (name := known(mapping(index).get("IndexName"))):
            yield ("TableName", part.physical_id), ("GlobalSecondaryIndexName", name)


def _regions(part: Part) -> list[str]:
    """Each replica of a global table is counted in its own region."""
    replicas = (known(mapping(r).get("Region")) for r in as_list(part.properties.get("Replicas")))
    return sorted({part.stack.region, *filter(None, replicas)})


_PROTECTION = Probe(
    _is_protected, ["dynamodb:DescribeTable"], not_found=["ResourceNotFoundException"]
)
_READS = {"ConsumedReadCapacityUnits": "read unit"}
_METRICS = [
    Metrics(
        "DynamoDB table, in each replica's region",
        "AWS/DynamoDB",
        _READS | {"ConsumedWriteCapacityUnits": "write unit"},
        dimension("TableName"),
        _regions,
    ),
    # A query of an index is not counted under its table.
    Metrics("DynamoDB table's global index", "AWS/DynamoDB", _READS, _indexes, _regions),
]


def _exists(call: Calls, name: str) -> bool:
    call("dynamodb:DescribeTable", TableName=name)
    return True


TYPES = [
    ResourceType(
        "AWS::DynamoDB::GlobalTable",
        protection=_PROTECTION,
        metrics=_METRICS,
        arn="dynamodb:table/",
        is_passive=True,
        can_be_backed_up=True,
    ),
    ResourceType(
        "AWS::DynamoDB::Table",
        exists=Probe(_exists, ["dynamodb:DescribeTable"], not_found=["ResourceNotFoundException"]),
        protection=_PROTECTION,
        metrics=_METRICS,
        named_by=["table"],
        is_passive=True,
        can_be_backed_up=True,
    ),
]
ARNS = [ArnService("dynamodb", start_matching(r"table/[^/]+"))]
