"""Run a command safely."""
