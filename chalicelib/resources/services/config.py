from ..records import stateless

TYPES = stateless("Config", "ConfigRule")
