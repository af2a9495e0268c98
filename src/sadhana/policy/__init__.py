"""Judge a command before it runs."""
