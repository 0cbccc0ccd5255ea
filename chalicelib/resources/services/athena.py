from ..records import stateless

TYPES = stateless("Athena", "NamedQuery PreparedStatement")
