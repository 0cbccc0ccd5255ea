"""The values that every subject speaks in."""
