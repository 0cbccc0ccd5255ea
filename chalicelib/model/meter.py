"""CloudWatch metrics that show a resource being used."""

from typing import NamedTuple

Dimensions = tuple[tuple[str, str], ...]


class Meter(NamedTuple):
    path: str
    # What the metric counts, in the singular.
    unit: str
    region: str
    namespace: str
    metric: str
    dimensions: Dimensions
    statistic: str = "Sum"
