"""Switching a stack's compute off, and on again."""
