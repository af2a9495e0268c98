"""Recall, decay, lessons and dated facts."""
