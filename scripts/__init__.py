"""Programs that maintain the project, and are not shipped."""
