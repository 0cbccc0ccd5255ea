"""The janitor's table: rows, their formats, and the audit trail."""
