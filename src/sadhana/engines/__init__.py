"""Who calls a cycle, and when."""
