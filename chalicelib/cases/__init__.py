"""The life of a case, and the gate before its deletion."""
