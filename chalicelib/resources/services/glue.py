from ...model.forecast import Part
from ..records import DataIf, Links, ResourceType, stateless
from ..templates.resolve import strings


def _has_bookmark(job: Part, links: Links) -> bool:
    """Without it, the next run would load everything a second time."""
    return any(
        text != "job-bookmark-disable"
        if key == "--job-bookmark-option"
        else "job-bookmark-enable" in text
        for part in (job, *links.sources(job))
        for key, text in strings(part.properties)
    )


TYPES = [
    ResourceType(
        "AWS::Glue::Job",
        stateless=True,
        data_if=DataIf("If it, or what starts it, turns job bookmarks on", _has_bookmark),
    ),
    *stateless("Glue", "Classifier Connection Crawler Trigger Workflow"),
]
