"""The Claude CLI as a brain only: it runs in an empty folder with no tools, settings or MCP servers of its own."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from sadhana.core.errors import CancelledError, ModelError
from sadhana.core.events import Emit
from sadhana.core.messages import Json, Request
from sadhana.core.text import one_line
from sadhana.models.base import POLL_SECONDS, Cancelled, Completion
from sadhana.models.faults import classify
from sadhana.models.profiles import Profile

_BRAIN_ONLY = ("--tools", "", "--strict-mcp-config", "--setting-sources=", "--no-session-persistence")
_ROLE = "Write the assistant's next turn in the conversation that you are given, as its system turn directs."


def find_claude(env: Mapping[str, str]) -> str | None:
    return shutil.which("claude", path=env.get("PATH", os.defpath))


class ClaudeRoute:
    def __init__(self, name: str, env: Mapping[str, str]) -> None:
        if not (program := find_claude(env)):
            raise ModelError("There is no `claude` on PATH. Install Claude Code and sign in, or choose another model.")
        self._command = [os.path.abspath(program), "-p", *_BRAIN_ONLY, "--model", name, "--system-prompt", _ROLE]
        # With this variable set, the CLI refuses to start inside another session of its own.
        self._env = {variable: value for variable, value in env.items() if variable != "CLAUDECODE"}

    def describe(self) -> Json:
        return {}

    def send(self, request: Request, profile: Profile, emit: Emit, cancelled: Cancelled) -> Completion:
        if request.tools:
            raise ModelError('The Claude CLI has no native calls here. Set calls = "schema" in its profile.')
        options, prompt = _input(request)
        if request.schema:
            options += ["--json-schema", json.dumps(_one_object(request.schema))]
        result = _result(self._run(options, prompt, profile.timeout, cancelled))
        structured = result.get("structured_output")
        usage = result.get("usage") or {}
        cached = usage.get("cache_read_input_tokens") or 0
        return Completion(
            json.dumps(_one_choice(structured, request.schema or {}))
            if structured
            else str(result.get("result") or ""),
            cut=result.get("stop_reason") == "max_tokens",
            input_tokens=(usage.get("input_tokens") or 0) + (usage.get("cache_creation_input_tokens") or 0) + cached,
            cached_tokens=cached,
            output_tokens=usage.get("output_tokens") or 0,
            cost_usd=result.get("total_cost_usd"),
        )

    def _run(self, options: list[str], prompt: str, timeout: float, cancelled: Cancelled) -> tuple[bytes, bytes]:
        with tempfile.TemporaryDirectory(prefix="sadhana-claude-") as empty, tempfile.TemporaryFile() as stdin:
            stdin.write(prompt.encode(errors="replace"))
            stdin.seek(0)
            with subprocess.Popen(
                [*self._command, *options],
                cwd=empty,
                env=self._env,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            ) as process:
                try:
                    return _wait(process, timeout, cancelled)
                finally:
                    if process.returncode is None:
                        os.killpg(process.pid, signal.SIGKILL)


def _wait(process: "subprocess.Popen[bytes]", timeout: float, cancelled: Cancelled) -> tuple[bytes, bytes]:
    deadline = time.monotonic() + timeout
    while not cancelled():
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=POLL_SECONDS)
        if time.monotonic() > deadline:
            raise ModelError(f"The Claude CLI gave no answer in {timeout:g} s. Check that `claude -p hi` works.")
    raise CancelledError("Interrupted.")


def _input(request: Request) -> tuple[list[str], str]:
    """The format options and stdin. Only the CLI's streaming format takes images."""
    text = "\n".join(f"<{message.role}>\n{message.content}\n</{message.role}>" for message in request.messages)
    images = [
        {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64}}
        for message in request.messages
        for image in message.images
    ]
    if not images:
        return ["--output-format", "json"], text
    turn = {"type": "user", "message": {"role": "user", "content": [*images, {"type": "text", "text": text}]}}
    return ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"], json.dumps(turn) + "\n"


def _result(output: tuple[bytes, bytes]) -> Json:
    stdout, stderr = output
    result: object = None
    for candidate in (stdout.strip().rpartition(b"\n")[2], stdout):
        with suppress(ValueError):
            result = json.loads(candidate)
    if isinstance(result, list) and result:  # With its own setting `verbose`, the CLI prints every message.
        result = result[-1]
    if not isinstance(result, dict):
        said = one_line((stderr or stdout).decode(errors="replace"), 300)
        raise ModelError(f"The Claude CLI failed: {said or 'it printed nothing'}. Check that `claude -p hi` works.")
    if result.get("is_error"):
        said = str(result.get("result") or " ".join(result.get("errors") or ()) or result.get("subtype"))
        if (status := result.get("api_error_status")) not in (None, 401, 403) or "too long" in said:
            raise classify("The Claude CLI", status or 400, said)
        raise ModelError(f"The Claude CLI failed: {one_line(said, 300)}. Run `claude` and check that it is signed in.")
    return result


def _one_object(schema: Mapping[str, Any]) -> Mapping[str, Any]:
    """Anthropic takes no `anyOf` at the top of a schema, so the choices become optional fields of one object."""
    if "anyOf" not in schema:
        return schema
    kinds: dict[str, list[object]] = {}
    for choice in schema["anyOf"]:
        for name, kind in choice["properties"].items():
            kinds.setdefault(name, []).append(kind)
    properties = {name: found[0] if len(found) == 1 else {"anyOf": found} for name, found in kinds.items()}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _one_choice(value: object, schema: Mapping[str, Any]) -> object:
    """Undo `_one_object`: keep the first choice that the reply fills in, and drop the fields of the others."""
    if not isinstance(value, dict):
        return value
    choices = [choice["properties"].keys() for choice in schema.get("anyOf", ())]
    chosen = next((names for names in choices if value.get(list(names)[-1]) not in (None, "")), None)
    if chosen is None:
        return value
    return {name: item for name, item in value.items() if name in chosen or not any(name in c for c in choices)}
