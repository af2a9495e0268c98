"""One task: think, act and check until there is an outcome."""
