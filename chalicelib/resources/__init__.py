"""What is known about resource types, and what deleting a stack would do to them."""
