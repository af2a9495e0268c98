"""Turn transcripts into memories."""
