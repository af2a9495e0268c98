"""One record of a transcript as turns. Each record tells its own format: Claude Code, Codex, sadhan or ours."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from sadhana.core.messages import Json

Role = Literal["user", "assistant", "command", "edit", "result", "directory"]

_BOOKKEEPING = frozenset(
    """summary system progress attachment file-history-snapshot queue-operation custom-title ai-title last-prompt mode
    event_msg compacted reasoning brief delta check nudge compaction notice sense recall learn result refusal tool_use
    tool_result""".split()  # noqa: SIM905
)
_EDITORS = ("Edit", "MultiEdit", "Write", "NotebookEdit", "apply_patch")
# What a harness puts in the user's mouth: whole messages, under tags such as <task-notification>, and parts of one.
_INJECTED = r"\s*(?:<[a-z]+[-_][a-z]|<skill>|# AGENTS\.md instructions|\[Request interrupted)"
_ASIDES = r"(?s)<(system-reminder|ide_\w+)>.*?(?:</\1>|\Z)|\A.*?\n## My request(?: for Codex)?:"
_STATUS = (
    r"(?:(?:Bash Result|Chunk ID:|Wall time:)[^\n]*+\s*+)*(?:Error: )?"
    r"(?:Exit code:? ?|Process exited with code |returncode: ?)(-?\d{1,10})\s*"
    r"(?:(?:Wall time:|Original token count:|Total output lines:)[^\n]*+\s*+)*(?:[Oo]utput:)?"
)
_REFUSED = r"The user doesn't want to|Permission to use|<tool_use_error>|\[Request interrupted|aborted by user"


@dataclass(frozen=True)
class Turn:
    """A `result` answers the `command` with its `call_id`. Its `ok` is None when the transcript does not say."""

    role: Role
    text: str
    call_id: str = ""
    ok: bool | None = None
    line: int = 0


def read_record(record: Any) -> list[Turn] | None:
    """None for a record of no known format. Bookkeeping has no turns."""
    try:
        turns = list(_turns(record))
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        return None
    if not all(isinstance(turn.text, str) and isinstance(turn.call_id, str) for turn in turns):
        return None
    return [turn for turn in turns if turn.role == "result" or turn.text.strip()]


def _turns(record: Json) -> Iterator[Turn]:
    match record.get("type"):
        case "user" | "assistant":
            yield from _claude(record)
        case "attachment" if record["attachment"]["type"] == "queued_command":  # typed while Claude was working
            if _is_typed(queued := record | record["attachment"]):
                yield from _user(queued["prompt"])
        case "session_meta" | "turn_context":
            yield Turn("directory", record["payload"].get("cwd") or "")
        case "response_item":
            yield from _codex(record["payload"])
        case "prompt":
            yield Turn("user", record["text"])
        case "reply":
            yield Turn("assistant", record["text"])
        case "command":
            yield Turn("command", record["command"], record.get("call_id", ""))
        case "output":
            code = record["exit_code"]
            yield Turn("result", record["text"], record.get("call_id", ""), None if code is None else code == 0)
        case None:
            yield from _openai(record)
        case kind if kind not in _BOOKKEEPING:
            raise KeyError(kind)


def _claude(record: Json) -> Iterator[Turn]:
    yield Turn("directory", record.get("cwd") or "")
    content = record["message"]["content"]
    if record["type"] == "assistant":
        yield Turn("assistant", _text(content))
    elif _is_typed(record):
        yield from _user(content)
    for block in () if isinstance(content, str) else content:
        if block["type"] == "tool_use":
            yield from _call(block["name"], block["input"], block["id"])
        elif block["type"] == "tool_result":
            text = _text(block.get("content"))
            yield _result(text, block["tool_use_id"], not block.get("is_error"))
            if block.get("is_error") and re.match(_REFUSED, text):
                yield Turn("user", text.partition("the user said:")[2].strip())


def _is_typed(record: Json) -> bool:
    """Whether a person wrote this message to Claude, and not Claude Code itself or another agent."""
    if any(map(record.get, ("isMeta", "isSidechain", "isCompactSummary"))):
        return False
    origin = record.get("origin") or {}
    return (origin.get("kind", "human"), record.get("commandMode", "prompt")) == ("human", "prompt")


def _codex(item: Json) -> Iterator[Turn]:
    match item["type"]:
        case "message":
            yield from _openai(item)
        case "function_call" | "custom_tool_call":
            yield from _call(item["name"], item.get("arguments", {}), item["call_id"])
        case "local_shell_call":
            yield from _call("shell", item["action"], item["call_id"])
        case "function_call_output" | "custom_tool_call_output":
            output = item["output"]
            yield _result(json.dumps(output) if isinstance(output, dict) else _text(output), item["call_id"], None)
        case kind if kind not in _BOOKKEEPING:
            raise KeyError(kind)


def _openai(message: Json) -> Iterator[Turn]:
    match message["role"]:
        case "user":
            yield from _user(message["content"])
        case "assistant":
            yield Turn("assistant", _text(message.get("content")))
            for call in message.get("tool_calls") or ():
                function = call.get("function", call)
                yield from _call(function["name"], function["arguments"], call.get("id") or "")
        case "tool":
            yield _result(_text(message["content"]), message.get("tool_call_id") or "", None)


def _user(content: Any) -> Iterator[Turn]:
    for block in [content] if isinstance(content, str) else content:
        text = re.sub(_ASIDES, "", _text(block if isinstance(block, str) else [block]))
        if not re.match(_INJECTED, text):
            yield Turn("user", text)


def _call(name: str, arguments: Any, call_id: str) -> Iterator[Turn]:
    if name in _EDITORS:
        yield Turn("edit", name)
    elif re.search(r"(?i)bash|shell|exec", name):
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
        command = arguments.get("command") or arguments.get("cmd") or ""
        if isinstance(command, list):
            command = command[2] if len(command) == 3 and command[1] in ("-c", "-lc") else shlex.join(command)
        yield Turn("edit" if command.startswith("apply_patch") else "command", command, call_id)


def _result(text: str, call_id: str, ok: bool | None) -> Turn:
    if status := re.match(_STATUS, text):
        return Turn("result", text[status.end() :], call_id, ok is not False and int(status[1]) == 0)
    if ok is None and text.startswith("{") and '"exit_code"' in text:
        data = json.loads(text)
        return Turn("result", data["output"], call_id, data.get("metadata", data)["exit_code"] == 0)
    return Turn("result", text, call_id, None if re.match(_REFUSED, text) else ok)


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content or () if block["type"].endswith("text"))
