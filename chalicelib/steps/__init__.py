"""What the janitor does to a stack, each behind the same guarded commit."""
