"""Deleting a stack."""
