"""Research open questions."""
