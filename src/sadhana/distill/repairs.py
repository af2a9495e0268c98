"""Find, with no model, a command that failed and what then worked."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

from sadhana.core.messages import Json
from sadhana.core.text import one_line
from sadhana.distill.formats import Turn
from sadhana.distill.items import Item
from sadhana.memory.effects import only_reads

WINDOW = 8
_MAX_CALLS = 50
_WRONG_COMMAND = (
    r"(?i)command not found|: not found|not recognized|no rule to make|missing script|is not a \w+ command"
    r"|(?:unknown|unrecognized|invalid|illegal|no such) (?:option|argument|flag|command|subcommand)"
)
_TELLS_THE_ERROR = r"(?i)error|fail|fatal|denied|not found|no such|cannot|can't|refused|invalid|missing|exception"


@dataclass
class _Failure:
    """`worked` has each command that has succeeded since, with the line of its result."""

    command: str
    error: str
    line: int
    age: int = 0
    edited: bool = False
    worked: list[tuple[str, int]] = field(default_factory=list)


class Repairs:
    """Follows a transcript turn by turn, in bounded memory. `state()` lets another go on where this one stopped."""

    def __init__(self, state: Json) -> None:
        self._calls: list[tuple[str, str, int]] = [tuple(call) for call in state.get("calls", ())]
        self._open = [_Failure(**failure) for failure in state.get("open", ())]

    def state(self) -> Json:
        return {"calls": self._calls, "open": [asdict(failure) for failure in self._open]}

    def feed(self, turn: Turn) -> Iterator[Item]:
        if turn.role == "command":
            self._calls = [*self._calls[1 - _MAX_CALLS :], (turn.call_id, turn.text.strip(), turn.line)]
        elif turn.role == "edit":
            for failure in self._open:
                failure.edited = True
        elif turn.role == "user":  # a call that was never answered must not take the result of one that reuses its id
            self._calls = []
        elif turn.role == "result":
            yield from self._answer(turn)

    def finish(self) -> Iterator[Item]:
        """What the transcript shows so far. A failure with no remedy yet stays open."""
        for failure in self._open[:]:
            if item := _substitute(failure):
                self._open.remove(failure)
                yield item

    def _answer(self, turn: Turn) -> Iterator[Item]:
        call = next((call for call in self._calls if call[0] == turn.call_id), None)
        if call is None:
            return
        self._calls.remove(call)
        _, command, line = call
        if turn.ok:
            yield from self._succeeded(command, turn.line)
        elif turn.ok is False and command not in (f.command for f in self._open) and _is_failure(command, turn.text):
            self._open.append(_Failure(command, _error(turn.text), line))
        for failure in self._open[:]:
            failure.age += 1
            if failure.age > WINDOW:
                self._open.remove(failure)
                yield from filter(None, [_substitute(failure)])

    def _succeeded(self, command: str, line: int) -> Iterator[Item]:
        for failure in self._open[:]:
            if failure.command != command:
                failure.worked.append((command, line))
                continue
            self._open.remove(failure)
            # With only edits in between it is ordinary work, and with nothing in between it is luck.
            if steps := [f"`{one_line(step, 200)}`" for step, _ in failure.worked if not only_reads(step)][-3:]:
                edits = " and an edit" if failure.edited else ""
                yield _item(failure, f"It worked after {', then '.join(steps)}{edits}.", line)


def _substitute(failure: _Failure) -> Item | None:
    """The command that did the failed one's job: the most alike, or the next one if the error is about the command."""
    reads, wrong = only_reads(failure.command), re.search(_WRONG_COMMAND, failure.error)
    usable = [(command, line) for command, line in failure.worked if reads or not only_reads(command)]
    best = max(usable, key=lambda step: _likeness(failure, step[0]), default=None)
    if best and (_likeness(failure, best[0]) >= (0.6 if failure.edited else 0.3) or (wrong and best == usable[0])):
        return _item(failure, f"What worked next: `{one_line(best[0], 300)}`.", best[1])
    return None


def _likeness(failure: _Failure, command: str) -> float:
    """The share of the shorter command's words that the other, or the error, has too."""
    old, new, error = _words(failure.command), _words(command), _words(failure.error)
    shared = sum(any(a == b or (min(len(a), len(b)) > 3 and (a in b or b in a)) for b in old | error) for a in new)
    return shared / max(1, min(len(old), len(new)))


def _words(text: str) -> set[str]:
    return {*re.findall(r"[^\W_]{2,}", re.sub(r"^cd \S+ *(?:&&|;)", "", text.lower()))} - {"sudo", "run", "git", "sh"}


def _is_failure(command: str, output: str) -> bool:
    """A search that finds nothing, or a look at a file that is not there, is an answer."""
    return bool(re.search(_WRONG_COMMAND, output)) or not only_reads(command)


def _error(output: str) -> str:
    lines = [line for line in output.splitlines() if line.strip()]
    telling = [line for line in lines if re.search(_TELLS_THE_ERROR, line)]
    return one_line(" ".join(dict.fromkeys(telling[:1] + telling[-1:] or lines[-2:])), 300).rstrip(".")


def _item(failure: _Failure, remedy: str, line: int) -> Item:
    error = f": {failure.error}" if failure.error else ""
    return Item("gotcha", f"`{one_line(failure.command, 300)}` failed{error}. {remedy}", failure.line, line, 0.8)
