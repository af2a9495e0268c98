"""The programs that a command would run."""

import shlex


def programs(command: str) -> list[tuple[str, ...]]:
    """Every argv that would run."""
    import tree_sitter
    import tree_sitter_bash

    todo = [tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language())).parse(command.encode()).root_node]
    found = []
    while todo:
        node = todo.pop()
        todo.extend(reversed(node.children))
        if node.type == "command":
            try:
                found.append(tuple(shlex.split((node.text or b"").decode())))
            except ValueError:
                found.append(("?",))
    return found
