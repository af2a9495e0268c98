"""The forms that start an agent and change one."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from sadhana.core.errors import UsageError
from sadhana.core.events import Event, Notice
from sadhana.core.messages import Json
from sadhana.core.redact import MASK
from sadhana.core.text import clean
from sadhana.service import models
from sadhana.service.agents import amend
from sadhana.service.agents.revise import in_words
from sadhana.service.agents.spec import DEFAULTS, OPTIONS, default_in_words, read_spec
from sadhana.service.agents.spec_values import DURATION, ITEM_SEPARATOR, SWITCH, TEXTS
from sadhana.service.agents.start import start_spec
from sadhana.tui.base import Terminal
from sadhana.tui.blocks import Block
from sadhana.tui.dialogs import Confirm, Field, Form

# A label has room for 14 letters.
_LABELS = {
    "keep": "Keep true",
    "until": "Or until",
    "cwd": "Directory",
    "max_tokens_per_day": "Tokens a day",
    "max_usd_per_day": "Dollars a day",
}
_HINTS = {
    "goal": "What it is for, such as: keep the tests green",
    "keep": "A command. Whenever it fails, the agent repairs.",
    "until": "A command. The agent is done when it passes.",
    "model": "The active one, or none to repair without a model.",
}


class AgentForm(Form[int]):
    """A form about an agent.

    Its result is the agent's id. A model's download is asked about, and reported, inside it.
    """

    def __init__(self, terminal: Terminal, title: str, fields: list[Field], verb: str) -> None:
        super().__init__(title, fields, verb, self.submit)
        self.terminal, self._news = terminal, ""

    @abstractmethod
    def submit(self, values: dict[str, str]) -> int:
        """Act on the form, and return the agent's id."""

    def emit(self, event: Event) -> None:
        if isinstance(event, Notice):
            self._news = event.text
            self.terminal.soon(self.say, event.text)

    def confirm(self, question: str) -> bool:
        def pose(reply: Callable[[bool | None], None]) -> None:
            self.terminal.push_screen(Confirm(question, [Block(self._news)], "download"), reply)

        return bool(self.terminal.ask(pose))


class NewAgent(AgentForm):
    def __init__(self, terminal: Terminal, cwd: Path, goal: str = "", keep: str = "", model: str = "") -> None:
        folder = short_path(cwd, terminal.core.settings.paths.user_home)
        texts = {"goal": goal, "keep": keep, "model": model, "cwd": folder}
        first = ("goal", "keep", "until", "interval", "model", "name", "cwd")
        super().__init__(terminal, "New agent", _fields(first, texts), "start")

    def submit(self, values: dict[str, str]) -> int:
        if not values["goal"]:
            raise UsageError("The goal is empty. Say what the agent is for.")
        if values["keep"] and values["until"]:
            raise UsageError("Fill in 'Keep true' or 'Or until', not both.")
        return start_spec(self.terminal.core, read_spec(_parsed(values)), confirm=self.confirm, emit=self.emit).id


class EditAgent(AgentForm):
    """The form that changes an agent.

    Only the fields that were edited are set. One that was emptied goes back to its default.
    """

    def __init__(self, terminal: Terminal, agent: Json) -> None:
        self._agent_id: int = agent["id"]
        self._before = {name: _as_text(name, agent[name]) for name in OPTIONS}
        fields = _fields(("goal", "model", "interval"), self._before)
        super().__init__(terminal, f"Edit agent {self._agent_id}", fields, "save")

    def submit(self, values: dict[str, str]) -> int:
        core = self.terminal.core
        edited = {name: text for name, text in values.items() if text != self._before[name]}
        if masked := next((name for name, text in edited.items() if MASK in text), None):
            raise UsageError(f"'{_label(masked)}' shows {MASK} in place of a secret. Type the whole of it again.")
        if edited.get("model", "").startswith("embedded"):  # `set_agent` would download it without asking.
            models.prepare_model(core, edited["model"], confirm=self.confirm, emit=self.emit)
        if edited:
            amend.set_agent(core, self._agent_id, unset=list(edited), **_parsed(edited))
        return self._agent_id


def _fields(first: Sequence[str], texts: Mapping[str, str]) -> list[Field]:
    """A field for each option, with the usual ones first."""
    return [Field(name, _label(name), texts.get(name, ""), _hint(name)) for name in dict.fromkeys((*first, *OPTIONS))]


def _label(name: str) -> str:
    return _LABELS.get(name) or name.replace("_", " ").capitalize()


def _hint(name: str) -> str:
    option = OPTIONS[name]
    if option.kind is SWITCH:
        return f"{'yes' if getattr(DEFAULTS, name) else 'no'}. {option.help}"
    if option.kind is TEXTS:
        return f"{option.metavar}{ITEM_SEPARATOR} {option.metavar}. {option.help}"
    return _HINTS.get(name) or ". ".join(filter(None, (default_in_words(name), option.help)))


def _as_text(name: str, value: object) -> str:
    if isinstance(value, list):
        return f"{ITEM_SEPARATOR} ".join(value)
    if isinstance(value, bool):
        return "" if value == getattr(DEFAULTS, name) else in_words(value)
    if OPTIONS[name].kind is DURATION:
        return f"{value}s" if value else ""
    return "" if value is None else str(value)


def _parsed(texts: Mapping[str, str]) -> Json:
    return {name: OPTIONS[name].kind.parse(text) for name, text in texts.items() if text}


def short_path(path: Path, home: Path) -> str:
    return clean(str("~" / path.relative_to(home) if path.is_relative_to(home) else path))
