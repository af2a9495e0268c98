"""Shell agents that prove their work."""
