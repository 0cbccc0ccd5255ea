"""What can be started. The CLI and Lambda run the same jobs."""
