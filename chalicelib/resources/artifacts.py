"""What a pipeline passed between its stages is of no use once the pipeline has gone."""

from collections.abc import Iterable

from ..model.forecast import Part
from . import types
from .templates.resolve import strings


def holds_only_artifacts(bucket: Part, others: Iterable[Part]) -> bool:
    """Not if its template names it, or if it is also an action's source or target."""
    pipelines = [part.properties for part in others if part.type == types.PIPELINE and part.goes]
    stores = [each.get(name) for each in pipelines for name in ("ArtifactStore", "ArtifactStores")]
    actions = strings([each.get("Stages") for each in pipelines])
    return (
        ("Location", bucket.physical_id) in strings(stores)
        and "BucketName" not in bucket.properties
        and all(text != bucket.physical_id for _, text in actions)
    )
