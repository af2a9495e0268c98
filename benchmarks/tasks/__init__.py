"""How many tasks a small model solves in each harness, and with how many tokens."""
