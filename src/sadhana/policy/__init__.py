"""The command policy: read what a command would run, and on which paths, then allow, ask or deny."""
