from ..records import stateless

TYPES = stateless("ResourceGroups", "Group")
