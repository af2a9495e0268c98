"""The forms that start an agent and change one."""

from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path

from sadhana.core.clock import parse_duration
from sadhana.core.errors import UsageError
from sadhana.core.events import Event, Notice
from sadhana.core.messages import Json
from sadhana.core.text import clean
from sadhana.service import control, models, start
from sadhana.service.dashboard import start_from_fields
from sadhana.tui.base import Terminal
from sadhana.tui.blocks import Block
from sadhana.tui.dialogs import Confirm, Field, Form


class AgentForm(Form[int]):
    """Its result is the agent's id. A model's download is asked about, and reported, inside it."""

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
        fields = [
            Field("goal", "Goal", goal, "What it is for, such as: keep the tests green"),
            Field("keep", "Keep true", keep, "A command. Whenever it fails, the agent repairs."),
            Field("until", "Or until", hint="A command. The agent is done when it passes."),
            Field("interval", "Interval", hint=f"{start.DEFAULT_INTERVAL // 60}m"),
            Field("model", "Model", model, "The active one. With none, it only replays lessons."),
            Field("name", "Name", hint="Optional"),
            Field("cwd", "Directory", short_path(cwd, terminal.core.settings.paths.user_home)),
        ]
        super().__init__(terminal, "New agent", fields, "start")

    def submit(self, values: dict[str, str]) -> int:
        if not values["goal"]:
            raise UsageError("The goal is empty. Say what the agent is for.")
        if values["keep"] and values["until"]:
            raise UsageError("Fill in 'Keep true' or 'Or until', not both.")
        return start_from_fields(self.terminal.core, values, confirm=self.confirm, emit=self.emit)


class EditAgent(AgentForm):
    def __init__(self, terminal: Terminal, agent: Json) -> None:
        self._agent_id: int = agent["id"]
        self._before = {
            "goal": agent["goal"],
            "model": agent["model"],
            "interval": "" if agent["cron"] else f"{agent['interval_seconds']}s",
        }
        hints = {"interval": f"An interval replaces the cron {agent['cron']}"} if agent["cron"] else {}
        fields = [Field(name, name.title(), value, hints.get(name, "")) for name, value in self._before.items()]
        super().__init__(terminal, f"Edit agent {self._agent_id}", fields, "save")

    def submit(self, values: dict[str, str]) -> int:
        core = self.terminal.core
        goal, model, interval = (values[name] if values[name] != old else None for name, old in self._before.items())
        seconds = None if interval is None else parse_duration(interval)
        if model and model.startswith("embedded"):  # `set_agent` would download it without asking.
            models.prepare_model(core, model, confirm=self.confirm, emit=self.emit)
        if values != self._before:
            control.set_agent(core, self._agent_id, goal=goal, model=model, interval=seconds)
        return self._agent_id


def short_path(path: Path, home: Path) -> str:
    return clean(str("~" / path.relative_to(home) if path.is_relative_to(home) else path))
