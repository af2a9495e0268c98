"""The use cases, and the only place that wires the parts together."""
