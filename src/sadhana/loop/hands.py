"""Carry out a call: judge it, commit the intent, act, commit the result."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial

from sadhana.core.errors import CancelledError
from sadhana.core.events import Command, Notice, Output, Refusal, Source, ToolResult, ToolUse
from sadhana.core.messages import ToolCall, ToolSpec
from sadhana.core.text import clean, clip, one_line
from sadhana.loop.journal import Journal
from sadhana.loop.task import Halt, Hooks, Kit, Question, Task, Tool
from sadhana.policy.verdict import Verdict
from sadhana.shell.bash import Execution, Shell
from sadhana.snapshots import history
from sadhana.store import journal as rows

RUN_BASH = ToolSpec(
    "run_bash",
    "Run a bash command. The directory, variables and functions carry over to the next one.",
    {
        "type": "object",
        "properties": {
            "command": {"type": "string"},
            "reason": {"type": "string", "description": "Why, in a few words."},
        },
        "required": ["command"],
    },
)
OUTPUT_LIMIT = 8000
UNKNOWN = "Sadhana was interrupted during this step. It may or may not have taken effect: look before you repeat it."
_STRICTNESS = ("allow", "ask", "deny")


class Hands:
    """Owns a run's shell, and the snapshot that is taken before the first change."""

    def __init__(self, kit: Kit, task: Task, hooks: Hooks, journal: Journal) -> None:
        self._kit, self._task, self._hooks, self._journal = kit, task, hooks, journal
        self.output_limit = OUTPUT_LIMIT
        self.unapproved = ""
        self._attempt = ""

    @cached_property
    def _tools(self) -> dict[str, Tool]:
        return {tool.spec.name: tool for tool in (*self._hooks.tools, *self._hooks.extra_tools)}

    @cached_property
    def _shell(self) -> Shell:
        kit, run = self._kit, self._journal.run
        folder = kit.settings.paths.spool / f"{run.id}-{run.created_at}"
        return Shell(folder, kit.workdir, kit.env, kit.sandbox, kit.mask)

    @property
    def snapshot(self) -> str:
        """The name of the snapshot that is being recorded, if a command has run."""
        return str(self._journal.run.baseline.get("snapshot", ""))

    def specs(self, small: bool) -> tuple[ToolSpec, ...]:
        """The tools on offer."""
        others = (tool.spec for tool in self._tools.values() if tool.for_small_models or not small)
        return (*([RUN_BASH] if self._task.shell else []), *others)

    def call(self, call: ToolCall) -> Output | ToolResult | Refusal:
        if tool := self._tools.get(call.name):
            return self._use(tool, call)
        command = call.arguments.get("command")
        if not self._task.shell or call.name != RUN_BASH.name or not isinstance(command, str):
            return self._journal.record(Refusal(call.name, "No tool takes this call.", call.id))
        return self.run(command, "model", str(call.arguments.get("reason") or ""), call.id)

    def run(self, command: str, source: Source, reason: str = "", call_id: str = "") -> Output | Refusal:
        """What the user typed is their own decision, so the policy judges only the other sources."""
        verdict = Verdict("allow", "", "")
        if source != "user":
            cwd = self._shell.cwd
            verdict = self._kit.judge(command, self._shell)
            if (guarded := self._hooks.guard(command, cwd)) and _rank(guarded) > _rank(verdict):
                verdict = replace(guarded, writes=verdict.writes, unconfined=verdict.unconfined)
            if refusal := self._refuse(Question(command, cwd, verdict, source), call_id):
                return refusal
        self._take_snapshot()
        execute = partial(self._shell.run, command, grant=verdict.writes, unconfined=verdict.unconfined)
        with self._as_part_of_the_attempt():
            intent = self._journal.record(Command(command, reason, call_id, source, os.urandom(6).hex()))
            return self._finish(intent, execute)

    def begin_attempt(self) -> None:
        """From now on, keep track of what the commands change, for `rewind`."""
        self._attempt = f"attempt-{os.urandom(8).hex()}"

    def rewind(self) -> tuple[str, ...]:
        """Take back the attempt's changes to files and to the shell, if it was tracked, and return those files."""
        root, name = self._kit.settings.paths.snapshots, self._attempt
        if not (name and history.exists(root, name)):
            return ()
        undone = history.restore(root, name)
        self._shell.reset()
        self.begin_attempt()
        return (*undone.restored, *undone.removed)

    def recover(self) -> None:
        """Give an interrupted intent its result. It is adopted if its process or result is there, and never rerun."""
        intent = self._journal.unfinished()
        if isinstance(intent, Command):
            self._finish(intent, self._shell.adopt)
        elif intent:
            self._journal.record(ToolResult(UNKNOWN, intent.call_id, is_error=True))
        if self.snapshot:  # A person may have worked here since, so it stays unsealed: undoing it takes --force.
            self._journal.change(baseline={**self._journal.run.baseline, "snapshot": ""})

    def seal(self) -> tuple[str, ...]:
        """Close the snapshot, and return the files that changed."""
        if not (name := self.snapshot):
            return ()
        root = self._kit.settings.paths.snapshots
        changed = history.seal(root, name) if history.exists(root, name) else ()
        with self._kit.db.transaction():
            rows.mark_snapshot(self._kit.db, self._journal.run.id, name, "changed" if changed else "unchanged")
            self._journal.change(baseline={**self._journal.run.baseline, "snapshot": ""})
        return changed

    @contextmanager
    def _as_part_of_the_attempt(self) -> Iterator[None]:
        """The snapshot is open only while a command runs, so what a person changes in between is never taken back."""
        if self._attempt:
            self._take(self._attempt)
        yield
        if self._attempt:
            history.seal(self._kit.settings.paths.snapshots, self._attempt)

    def _take(self, name: str) -> tuple[str, ...]:
        kit, paths = self._kit, self._kit.settings.paths
        return history.take(paths.snapshots, name, kit.workdir, kit.settings.undo, (*paths.private, paths.cache))

    def _take_snapshot(self) -> None:
        if self.snapshot:
            return
        kit, journal = self._kit, self._journal
        name = f"{journal.run.id}-{os.urandom(4).hex()}"
        left_out = self._take(name)
        with kit.db.transaction():
            rows.add_snapshot(kit.db, journal.run.id, name)
            journal.change(baseline={**journal.run.baseline, "snapshot": name})
        if left_out:
            journal.record(Notice(f"Too large for `sadhana undo`: {one_line(', '.join(left_out), 300)}", "warning"))

    def _finish(self, intent: Command, execute: Callable[..., Execution]) -> Output:
        record = self._journal.record
        try:
            done = execute(
                step=intent.step, timeout=self._task.timeout, cancelled=self._hooks.abort, limit=self.output_limit
            )
        except CancelledError:
            record(Output(130, "The command was interrupted, and its processes were ended.", intent.call_id))
            raise
        text = done.text if done.exit_code is not None or done.timed_out else f"{UNKNOWN}\n{done.text}".rstrip()
        output = record(Output(done.exit_code, text, intent.call_id, done.timed_out, done.duration_ms))
        if done.hint:
            record(Notice(done.hint, "warning"))
        return output

    def _use(self, tool: Tool, call: ToolCall) -> ToolResult | Refusal:
        record = self._journal.record
        if tool.judged:
            shown = f"{call.name} {json.dumps(call.arguments, ensure_ascii=False, sort_keys=True)}"
            verdict = self._kit.judge_tool(call.name, call.arguments)
            if refusal := self._refuse(Question(shown, self._kit.workdir, verdict, "tool"), call.id):
                return refusal
            self._take_snapshot()
        record(ToolUse(call.name, dict(call.arguments), call.id))
        try:
            result = tool.run(call.arguments)
        except Halt as halt:
            record(ToolResult(halt.reason, call.id))
            raise
        return record(
            replace(result, text=clip(clean(self._kit.mask(result.text)), self.output_limit), call_id=call.id)
        )

    def _refuse(self, question: Question, call_id: str) -> Refusal | None:
        verdict = question.verdict
        try:
            if verdict.verdict == "allow" or (verdict.verdict == "ask" and self._hooks.approve(question)):
                return None
        except Halt as halt:
            self._journal.record(Refusal(question.command, f"Not run yet: {halt.reason}.", call_id))
            raise
        why = "it is never allowed"
        if verdict.verdict == "ask":
            why, self.unapproved = "it needs a person's approval, which was not given", question.command
        return self._journal.record(Refusal(question.command, f"Refused: {why}. {verdict.reason}", call_id))


def _rank(verdict: Verdict) -> int:
    return _STRICTNESS.index(verdict.verdict)
