"""Get a pipeline through the night."""
