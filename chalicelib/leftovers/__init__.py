"""What deletions leave behind."""
