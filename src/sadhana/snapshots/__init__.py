"""Record a folder's files, list what changed, and take it back."""
