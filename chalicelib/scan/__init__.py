"""Listing and indexing accounts, and how lately each was read."""
