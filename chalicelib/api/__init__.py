"""What the API sends and takes, and its client."""
