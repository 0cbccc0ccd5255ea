"""A file for each service, found by being here. Each has `TYPES`, and may have `ARNS`."""
