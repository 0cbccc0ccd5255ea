"""What a stack uses, declares and provides, in terms that can be matched between stacks."""
