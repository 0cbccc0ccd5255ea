from ..records import stateless

TYPES = stateless("Synthetics", "Canary")
