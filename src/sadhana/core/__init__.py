"""Messages, events, errors, settings and redaction: what every other package shares."""
