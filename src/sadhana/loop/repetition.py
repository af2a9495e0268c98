"""Stop a model from going round in circles.

A small model that has gone wrong copies its own last turn, whatever it is told. A fresh attempt does better than a
correction, so it starts over when it gets nowhere.
"""

from collections.abc import Sequence
from pathlib import Path

from sadhana.core.events import Brief, Check, Command, Event, Output, Prompt, Refusal, Reply
from sadhana.core.messages import ToolCall
from sadhana.memory.fingerprint import fingerprint
from sadhana.policy.calls import program
from sadhana.policy.effects import effects
from sadhana.policy.parse import read_calls

REPEATED = "Not run: you have just run this command. Try something different, or say so if the task is done."
RETRY_TEMPERATURE = 0.8


def is_stuck_on(call: ToolCall, events: Sequence[Event], allowed: int) -> bool:
    """Whether the call would repeat the newest `allowed` commands, which all gave one result."""
    results: list[tuple[int | None, str]] = []
    for event in reversed(events):
        match event:
            case Output():
                results.append((event.exit_code, event.text))
            case Prompt() | Brief(rewound=True) | Brief(fresh=True):
                return False
            case Command() if event.command != call.arguments.get("command"):
                return False
            case Command() if len(results) == allowed:
                return len(set(results)) == 1
    return False


def is_waiting(command: str, cwd: Path) -> bool:
    """Whether the command sleeps and is not seen to change anything, as one does that watches a running job."""
    if "sleep" not in command or not any(program(call.argv) == "sleep" for call in read_calls(command, str(cwd), {})):
        return False
    found = effects(command, cwd)
    return not (found.written or found.signals or found.destroys)


def attempts(events: Sequence[Event]) -> int:
    """How many attempts a task's events hold. Each starts with a brief."""
    return sum(isinstance(event, Brief) for event in events)


def is_spent(events: Sequence[Event]) -> bool:
    """Whether the newest attempt at a task has repeated itself, or used up its patience with replies that led nowhere.

    A reply leads somewhere if the check then fails in a new way, or if its command succeeds and prints something new.
    """
    seen: set[str] = set()
    fruitless: list[bool] = []
    repeated = False
    for event in events:
        match event:
            case Brief():
                fruitless, repeated = [], False
            case Reply():
                fruitless.append(True)
            case Refusal():
                repeated = repeated or event.repeated
            case Check() | Output(exit_code=0) if event.text.strip():
                key = fingerprint(event.text, event.exit_code)
                if key not in seen and fruitless:
                    fruitless[-1] = False
                seen.add(key)
    return repeated or sum(fruitless) >= patience(attempts(events))


def patience(attempt: int) -> int:
    """How many fruitless replies an attempt may have.

    This is Luby's sequence for restarts, 1 1 2 1 1 2 4 ...: mostly quick tries, but any length of work gets its turn.
    """
    power = 1 << attempt.bit_length() - 1
    return power if attempt == 2 * power - 1 else patience(attempt - power + 1)
