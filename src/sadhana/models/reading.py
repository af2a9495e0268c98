"""Read a reply's text: its thoughts, its prose, and the calls that it means to make.

One pass goes from left to right and takes each call whole, so a tag or a fence inside a command is only text.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from textwrap import dedent

from sadhana.core.messages import ToolSpec
from sadhana.models.base import RawCall
from sadhana.models.calls import SHELL_ALIASES, SHELL_TOOL, UnreadableError, find_tool
from sadhana.models.families import CLOSER, OPENER, Found, read_announced, read_json, read_python
from sadhana.models.literals import LiteralError, read_whole, skip_space
from sadhana.models.stance import stance

MAX_CHARACTERS = 1_000_000
MAX_MARKS = 20_000
BROKEN = "The call is cut off or is not valid JSON. Send it again, whole."

THINK = r"<(?:think|thinking|thought|reasoning)>|\[THINK\]|<\|channel\|>analysis<\|message\|>|<\|channel>thought"
THINK_END = r"</(?:think|thinking|thought|reasoning)>|\[/THINK\]|<channel\|>"
SHELL_FENCES = ("bash", "sh", "shell", "zsh")
CALL_FENCES = ("json", "tool_code", "tool_call", "tool", "xml", "")
_ANSWER_KEYS = ("answer", "final_answer")
_MARKS = (
    rf"(?P<think>{THINK})|(?P<think_end>{THINK_END})|(?P<opener>{OPENER})|(?P<closer>{CLOSER})"
    r"|(?P<result></?tool_(?:response|result|output)>|<\|tool_response>|<start_function_response>|\[TOOL_RESULTS\]"
    r"|^(?:Observation|Result|Output):)"
    r"|(?P<fence>(?P<ticks>(?<!`)`{3,}+|^~{3,}+)[ \t]*(?P<language>[\w+-]*)[ \t]*\r?\n)"
    r"|(?P<quote>(?<!`)(?P<span>`++)(?!`)[^\n]{1,2000}?(?<!`)(?P=span)(?!`)|^[ \t]*>.*)"
    r"""|(?P<json>(?:\[\s*)?\{(?=\s*(?:["']|\w+\s*:)))"""
    r"|(?P<python>(?<![\w.])\[?(?:print\()?(?:\w+\.)?(?:NAMES)\()"
)


@dataclass(frozen=True)
class Reading:
    text: str
    reasoning: str = ""
    calls: tuple[RawCall, ...] = ()


def read_text(text: str, tools: Sequence[ToolSpec], must_call: bool = False) -> Reading:
    """Raises UnreadableError for a reply that is empty, only thought, or broken in the middle of a call."""
    if len(text) > MAX_CHARACTERS:
        raise UnreadableError(f"The reply is longer than {MAX_CHARACTERS:,} characters.")
    reading = _Scanner(text, tools, must_call).read()
    if reading.calls:
        return reading
    answer = _unwrapped(reading.text)
    if not answer.strip():
        raise UnreadableError("The reply is empty.")
    return Reading(answer, reading.reasoning)


def split_thought(text: str) -> Reading:
    """For a reply in whose text no call is looked for. A thought that never ends leaves no prose."""
    if match := re.match(rf"\s*(?:{THINK})(.*?)(?:{THINK_END}|\Z)", text, re.DOTALL):
        return Reading(text[match.end() :].strip(), match[1].strip())
    return Reading(text.strip())


def _unwrapped(text: str) -> str:
    with suppress(LiteralError):
        value = read_whole(text) if text.startswith("{") else None
        if isinstance(value, dict) and len(value) == 1 and next(iter(value)) in _ANSWER_KEYS:
            return answer if isinstance(answer := next(iter(value.values())), str) else text
    return text


class _Scanner:
    """A cursor over one reply. Each handler takes a mark and gives the place at which to go on."""

    def __init__(self, text: str, tools: Sequence[ToolSpec], must_call: bool) -> None:
        self.text = text
        self.tools = tools
        self.must_call = must_call
        self.names = "|".join(re.escape(tool.name) for tool in tools) or SHELL_TOOL
        self.prose = ""
        self.reasoning = ""
        self.calls: list[RawCall] = []
        self.since_call = 0

    def read(self) -> Reading:
        marks = re.compile(_MARKS.replace("NAMES", self.names), re.MULTILINE)
        at = 0
        for _ in range(MAX_MARKS):
            if not (mark := marks.search(self.text, at)):
                return Reading((self.prose + self.text[at:]).strip(), self.reasoning.strip(), tuple(self.calls))
            self.prose += self.text[at : mark.start()]
            try:
                at = getattr(self, f"_{mark.lastgroup}")(mark)
            except LiteralError:
                # Half a call does no harm in a thought whose opening tag was part of the prompt.
                if not (end := re.compile(rf"(?:{THINK_END})[ \t]*\r?\n").search(self.text, mark.end())):
                    raise UnreadableError(BROKEN) from None
                at = self._think_end(end)
        raise UnreadableError("The reply has too many parts. Send one call, or a short answer.")

    def _keep(self, start: int, end: int) -> int:
        self.prose += self.text[start:end]
        return end

    def _take(self, found: Found) -> int:
        self.calls += found[0]
        self.since_call = len(self.prose)
        return found[1]

    @property
    def _lead(self) -> str:
        """The prose since the last call, or as much of it as matters."""
        return self.prose[max(self.since_call, len(self.prose) - 600) :]

    @property
    def _mid_line(self) -> bool:
        return bool(self._lead.rpartition("\n")[2].strip())

    def _think(self, mark: re.Match[str]) -> int:
        ending = r"<\|end\|>" if "analysis" in mark[0] else THINK_END
        if end := re.compile(ending).search(self.text, mark.end()):
            self.reasoning += self.text[mark.end() : end.start()]
            return end.end()
        if self._mid_line and not re.compile(rf"{OPENER}|\{{|```").search(self.text, mark.end()):
            return self._keep(*mark.span())
        if not self.calls:
            raise UnreadableError("The reply ended while still thinking. Think less, then act or answer.")
        return len(self.text)

    def _think_end(self, mark: re.Match[str]) -> int:
        """All so far was thought."""
        self.prose, self.reasoning, self.calls, self.since_call = "", self.text[: mark.start()], [], 0
        return mark.end()

    def _closer(self, mark: re.Match[str]) -> int:
        return mark.end() if self.calls or mark[0].startswith("<|") else self._keep(*mark.span())

    def _result(self, mark: re.Match[str]) -> int:
        """After a call, the model has made its result up, and all that follows rests on that."""
        if not self.calls:
            return self._keep(*mark.span())
        end = re.compile(THINK_END).search(self.text, mark.end())
        return self._think_end(end) if end else len(self.text)

    def _quote(self, mark: re.Match[str]) -> int:
        if self.text.strip() == mark[0] and re.search(rf'"command"|{self.names}', mark[0]):
            raise UnreadableError("The call is in quotes. Send it without them.")
        return self._keep(*mark.span())

    def _opener(self, mark: re.Match[str]) -> int:
        try:
            found = read_announced(self.text, mark.start(), self.tools)
        except LiteralError:
            if self._mid_line and re.compile(r" [a-z]+\b[ .,]|[.,]").match(self.text, mark.end()):
                return self._keep(*mark.span())  # A sentence about the tag.
            raise
        quoted = stance(self._lead) == "mentions" and (self._mid_line or self._lead.rstrip().endswith(":"))
        if quoted:
            return self._keep(mark.start(), found[1])
        fence_end = re.compile(r"\s*```(?=\s*<)").match(self.text, found[1])
        return self._take((found[0], fence_end.end() if fence_end else found[1]))

    def _json(self, mark: re.Match[str]) -> int:
        try:
            found = read_json(self.text, mark.start(), self.tools)
        except LiteralError:
            if self._looks_like_call(mark.start()) and not self._only_mentioned():
                raise
            found = None
        return self._bare(mark, found)

    def _python(self, mark: re.Match[str]) -> int:
        try:
            found = read_python(self.text, mark.start(), self.tools)
        except LiteralError:
            if not self._mid_line:
                raise
            found = None
        return self._bare(mark, found)

    def _only_mentioned(self) -> bool:
        lead = stance(self._lead)
        return lead == "mentions" or (
            lead == "neutral" and self._mid_line and not self._lead.rstrip().endswith((".", ":"))
        )

    def _is_data(self, mark: re.Match[str], found: Found) -> bool:
        """After "The file is now:", an object that has a `command` but names no tool is not a call."""
        introduced = self._lead.rstrip().endswith(":") and stance(self._lead) != "acts"
        named = re.search(rf"{self.names}|[\"'](?:name|tool)[\"']", self.text[mark.start() : found[1]])
        return introduced and not (named or self.must_call)

    def _looks_like_call(self, at: int) -> bool:
        names = "|".join((self.names, *SHELL_ALIASES))
        start = (
            rf"""[\[{{\s]*["']?(?:command|cmd|answer|tool_calls)\b|.{{0,200}}?(?:["'.](?:{names})["']|"command"\s*:)"""
        )
        cut_early = re.compile(r"""[\[{\s]*["'][\w"': .]*\Z""").match(self.text, at)
        return bool(cut_early or re.compile(start, re.DOTALL).match(self.text, at))

    def _bare(self, mark: re.Match[str], found: Found | None) -> int:
        """A call with no tag around it is meant unless the sentence that it stands in only mentions it."""
        if not found or not found[0]:
            return self._keep(mark.start(), found[1] if found else mark.end())
        if self._only_mentioned() or self._is_data(mark, found):
            return self._keep(mark.start(), found[1])
        if re.compile(r"""[^\n{<\[]*["']\s*\}""").match(self.text, found[1]):
            raise LiteralError  # A quote inside the command ended it early.
        goes_on = re.compile(r"[ \t]*,?[ \t]*[a-z]+ ").match(self.text, found[1])
        if goes_on and stance(self._lead) != "acts":
            return self._keep(mark.start(), found[1])
        return self._take(found)

    def _fence(self, mark: re.Match[str]) -> int:
        language, lead = mark["language"].lower(), stance(self._lead)
        if language in (*CALL_FENCES, "python") and lead != "mentions" and (found := self._fenced_calls(mark)):
            return self._keep(mark.start(), found[1]) if self._is_data(mark, found) else self._take(found)
        close = _closing_fence(self.text, mark)
        end = close.end() if close else len(self.text)
        if language not in SHELL_FENCES or not find_tool(SHELL_TOOL, self.tools) or lead == "mentions":
            return self._keep(mark.start(), end)
        alone = not self._lead.strip() and (bool(self.calls) or stance(self.text[end : end + 300]) != "mentions")
        if not (lead == "acts" or alone or self.must_call):
            return self._keep(mark.start(), end)
        if not close:
            raise LiteralError
        command = self.text[mark.end() : close.start()].replace("\r\n", "\n").strip("\n")
        if command.startswith(" "):  # The fence is indented, as in a list.
            command = dedent(command)
        return self._take(([RawCall(SHELL_TOOL, {"command": command})], end))

    def _fenced_calls(self, mark: re.Match[str]) -> Found | None:
        """The calls in a fence that holds nothing else."""
        calls: list[RawCall] = []
        at = skip_space(self.text, mark.end())
        while at < len(self.text) and not self.text.startswith(mark["ticks"], at):
            try:
                if re.compile(OPENER).match(self.text, at):
                    found: Found | None = read_announced(self.text, at, self.tools)
                else:
                    found = read_python(self.text, at, self.tools) or read_json(self.text, at, self.tools)
            except LiteralError:
                if calls or self._looks_like_call(at) or mark["language"].startswith("tool"):
                    raise
                return None
            if not found or not found[0]:
                if calls:
                    raise LiteralError
                return None
            calls += found[0]
            between = re.compile(rf"(?:[\s,]|{CLOSER})*").match(self.text, found[1])
            at = between.end() if between else found[1]
        return (calls, at + len(mark["ticks"])) if calls else None


def _closing_fence(text: str, opening: re.Match[str]) -> re.Match[str] | None:
    """The fence that closes `opening`. One inside a here-document belongs to the command."""
    closing = rf"^[ \t]*{opening['ticks']}+[ \t]*\r?$"
    heredoc = r"""(?<!<)<<-?[ \t]*["'\\]?(?P<word>[A-Za-z_]\w*)"""
    pattern = re.compile(f"{closing}|{heredoc}", re.MULTILINE)
    at = opening.end()
    while (match := pattern.search(text, at)) and match["word"]:
        end = re.compile(rf"^[ \t]*{match['word']}\r?$", re.MULTILINE).search(text, match.end())
        at = end.end() if end else match.end()
    return match
