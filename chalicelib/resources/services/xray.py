from ..records import stateless

TYPES = stateless("XRay", "Group SamplingRule")
