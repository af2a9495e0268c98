"""The one event union. The journal stores it, and every front shows it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar, Literal, get_args

from sadhana.core import codec
from sadhana.core.messages import Image, Json, Message, ToolCall

Outcome = Literal["verified", "unverified", "stopped", "blocked", "error"]
Source = Literal["model", "lesson", "remedy", "restart", "user"]
Rung = Literal["lesson", "remedy", "restart", "model"]
# Why a task ended. Code decides by this, and never by the words of a reason.
Cause = Literal[
    "passed",  # The check passes.
    "mended_itself",  # It failed, and passes now, though nothing was done that could have mended it.
    "claimed",  # The work says that it has finished, and there is no check.
    "check_fails",  # Everything that needs no model was tried, and no model is there or wanted.
    "left_alone",  # The diagnosis found a reason to do nothing.
    "changed",  # Another failure took its place while a model was waited for.
    "approval",
    "refused",
    "protected",
    "step_limit",
    "time_limit",
    "wasted_turns",
    "budget",
    "model_unreachable",
    "model_waiting",
    "model_blocked",
    "model_finished",
    "interrupted",
    "other",
]


@dataclass(frozen=True)
class Prompt:
    """A task, or a user's word in the middle of one."""

    type: ClassVar = "prompt"
    text: str
    steering: bool = False
    images: tuple[Image, ...] = ()


@dataclass(frozen=True)
class Brief:
    """What the harness tells the model along with the task: the folder, the notes, the memories.

    Each starts an attempt at the task. `rewound` says that the file changes of the one before were taken back.
    With `fresh`, the model is shown none of the task's earlier steps, which the text sums up.
    """

    type: ClassVar = "brief"
    text: str
    rewound: bool = False
    fresh: bool = False


@dataclass(frozen=True)
class Attempt:
    """A rung of the ladder begins a try. `model` is the model's id, on the rung `model`."""

    type: ClassVar = "attempt"
    rung: Rung
    text: str
    model: str = ""


@dataclass(frozen=True)
class TakenBack:
    """An attempt has failed. `files` are as they were before it, and `left` are not."""

    type: ClassVar = "taken_back"
    text: str
    files: tuple[str, ...] = ()
    left: tuple[str, ...] = ()


@dataclass(frozen=True)
class Delta:
    """A piece of a reply as it streams. It is the one event that is not journaled."""

    type: ClassVar = "delta"
    text: str
    reasoning: bool = False


@dataclass(frozen=True)
class Reply:
    """One model call. With `unreadable` set, the reply is neither a call nor an answer, and that says why.

    With `question` set, its text shows a command that was not run. Ask that before taking the text for an answer.
    `model` is the id of the model that answered, and `trace` its reasoning as the provider wants it back.
    """

    type: ClassVar = "reply"
    text: str = ""
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    unreadable: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0.0
    duration_ms: int = 0
    question: str = ""
    model: str = ""
    trace: Json = field(default_factory=dict, hash=False)
    cached_tokens: int = 0

    def as_message(self) -> Message:
        """The assistant's turn in the next request."""
        return Message("assistant", self.text, self.calls, model=self.model, trace=self.trace)


@dataclass(frozen=True)
class Command:
    """The intent to run a command, committed before it starts. `step` names its folder in the spool."""

    type: ClassVar = "command"
    command: str
    reason: str = ""
    call_id: str = ""
    source: Source = "model"
    step: str = ""
    cwd: str = ""


@dataclass(frozen=True)
class Output:
    """A command's result. An `exit_code` of None means that a crash left it unknown."""

    type: ClassVar = "output"
    exit_code: int | None
    text: str
    call_id: str = ""
    timed_out: bool = False
    duration_ms: int = 0


@dataclass(frozen=True)
class ToolUse:
    """The intent to call a tool other than the shell. `acts` says that it may change something outside Sadhana."""

    type: ClassVar = "tool_use"
    name: str
    arguments: Json = field(default_factory=dict)
    call_id: str = ""
    source: Source = "model"
    acts: bool = False


@dataclass(frozen=True)
class ToolResult:
    type: ClassVar = "tool_result"
    text: str
    call_id: str = ""
    is_error: bool = False
    images: tuple[Image, ...] = ()


@dataclass(frozen=True)
class Refusal:
    """A call that was not run, and why. `repeated` says that its only fault was to repeat an earlier one."""

    type: ClassVar = "refusal"
    command: str
    reason: str
    call_id: str = ""
    repeated: bool = False


@dataclass(frozen=True)
class Check:
    type: ClassVar = "check"
    passed: bool
    exit_code: int | None
    text: str
    command: str = ""
    duration_ms: int = 0


@dataclass(frozen=True)
class Nudge:
    """The harness's word to the model."""

    type: ClassVar = "nudge"
    text: str


@dataclass(frozen=True)
class Compaction:
    """From here on the model sees the task, `summary`, and only the last `keep` replies before this event."""

    type: ClassVar = "compaction"
    summary: str
    keep: int = 0


@dataclass(frozen=True)
class Notice:
    """A word to the user, which the model does not see."""

    type: ClassVar = "notice"
    text: str
    level: Literal["info", "warning", "error"] = "info"


@dataclass(frozen=True)
class Sense:
    """What an agent observed at the start of a cycle."""

    type: ClassVar = "sense"
    text: str
    exit_code: int | None = None
    health: Literal["ok", "failing", "unknown"] = "unknown"
    command: str = ""
    duration_ms: int = 0


@dataclass(frozen=True)
class Recall:
    """The memories that were put before the model."""

    type: ClassVar = "recall"
    memories: tuple[str, ...]


@dataclass(frozen=True)
class Learn:
    type: ClassVar = "learn"
    text: str
    lesson_id: int | None = None


@dataclass(frozen=True)
class Result:
    """How a task ended. It is the last event of a task."""

    type: ClassVar = "result"
    id: int
    outcome: Outcome
    reason: str
    answer: str = ""
    steps: int = 0
    model_calls: int = 0
    tokens: int = 0
    cost_usd: float = 0.0
    changed_files: tuple[str, ...] = ()
    interrupted: bool = False
    duration_ms: int = 0
    cause: Cause = "other"
    follow_ups: tuple[str, ...] = ()


Event = (
    Prompt
    | Brief
    | Attempt
    | TakenBack
    | Delta
    | Reply
    | Command
    | Output
    | ToolUse
    | ToolResult
    | Refusal
    | Check
    | Nudge
    | Compaction
    | Notice
    | Sense
    | Recall
    | Learn
    | Result
)
Emit = Callable[[Event], None]

_BY_TYPE = {kind.type: kind for kind in get_args(Event)}


def to_json(event: Event) -> Json:
    return {"type": event.type, **codec.encode(event)}


def from_json(data: Json) -> Event:
    """An event of a type that this release does not know is read as a notice, which no model sees."""
    if data["type"] not in _BY_TYPE:
        return Notice(f"A newer release of Sadhana recorded an event of the type '{data['type']}' here.")
    event: Event = codec.decode(_BY_TYPE[data["type"]], data)
    return event


def ignore(event: Event) -> None:
    """The `Emit` for callers that show nothing."""
