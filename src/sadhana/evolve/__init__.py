"""Propose code changes that a person merges."""
