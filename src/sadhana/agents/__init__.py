"""One cycle: sense, think, act, learn."""
