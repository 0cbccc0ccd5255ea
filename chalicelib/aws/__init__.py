"""The door to AWS, and the services that every subject reads."""
