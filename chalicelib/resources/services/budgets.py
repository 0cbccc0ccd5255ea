from ..records import stateless

TYPES = stateless("Budgets", "Budget")
