"""Keep rows."""
