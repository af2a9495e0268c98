"""Measurements of Sadhana, each run with `python -m benchmarks.NAME`."""
