"""Stop a model from going round in circles."""

from collections.abc import Sequence

from sadhana.core.events import Command, Event, Output, Prompt
from sadhana.core.messages import ToolCall

REPEATED = "Not run: you have just run this command, and it would give the same result. Try something different."


def is_stuck_on(call: ToolCall, events: Sequence[Event], small: bool) -> bool:
    """Whether the call would repeat the newest commands, which all gave one result.

    A strong model may poll, so it gets more rope.
    """
    allowed = 1 if small else 3
    results: list[tuple[int | None, str]] = []
    for event in reversed(events):
        if isinstance(event, Output):
            results.append((event.exit_code, event.text))
        elif isinstance(event, Prompt) or (
            isinstance(event, Command) and event.command != call.arguments.get("command")
        ):
            return False
        elif isinstance(event, Command) and len(results) == allowed:
            return len(set(results)) == 1
    return False
