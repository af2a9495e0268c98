"""The chat and the dashboard."""
