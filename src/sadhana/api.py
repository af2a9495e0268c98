"""The Python API. It uses the same settings and store as the command, and returns what `--json` prints."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from sadhana.core.clock import parse_duration
from sadhana.core.events import Event, Result, to_json
from sadhana.core.inputs import check_text
from sadhana.core.messages import Json
from sadhana.loop.task import Hooks
from sadhana.service.agents import amend, control, status
from sadhana.service.agents.names import agent_meant
from sadhana.service.agents.spec import DEFAULT_TURNS, EMPTY_IS_DEFAULT, read_options, read_spec
from sadhana.service.agents.start import start_spec
from sadhana.service.memory import memories
from sadhana.service.memory.gaps import filed_json
from sadhana.service.tasks.running import TaskOptions, run_task
from sadhana.wiring.app import App


def run(
    task: str,
    *,
    until: str | None = None,
    check: str | None = None,
    cwd: str | Path = ".",
    model: str | None = None,
    max_steps: int | None = None,
    timeout: float | str | None = None,
    protect: Sequence[str] = (),
    allow: Sequence[str] = (),
    allow_write: Sequence[str] = (),
    escalate: Sequence[str] = (),
    settle: float | str | None = None,
    lessons: str = "auto",
    protect_check: bool = True,
    realm: str | None = None,
    tools: Sequence[str] = (),
    max_errors: int | None = None,
    yes: bool = False,
    on_event: Callable[[Json], object] | None = None,
) -> Result:
    """Do one task, as `sadhana run` does without a terminal. A task that fails is a result, not an exception."""
    shared = read_options({"escalate": escalate, "settle": settle, "lessons": lessons, "realm": realm, "tools": tools})
    options = TaskOptions(
        until=_command(until, "until"),
        check=_command(check, "check"),
        model=model or "",
        max_steps=max_steps or 0,
        timeout=_seconds(timeout) or 0,
        protect=_several(protect),
        allow=_several(allow),
        allow_write=_several(allow_write),
        max_errors=max_errors or 0,
        edit_check=not protect_check,
        **shared,
    )

    def emit(event: Event) -> None:
        if on_event:
            on_event(to_json(event))

    with App() as app:
        return run_task(app, task, Path(cwd), options, Hooks(emit, approve=lambda question: yes))


def start(
    goal: str,
    *,
    keep: str | None = None,
    until: str | None = None,
    sense: str | None = None,
    interval: float | str | None = None,
    cron: str | None = None,
    cwd: str | Path = ".",
    name: str | None = None,
    realm: str | None = None,
    model: str | None = None,
    max_turns: int = DEFAULT_TURNS,
    watch: Sequence[str] = (),
    protect: Sequence[str] = (),
    notify: Sequence[str] = (),
    stable_for: float | str | None = None,
    nagios: bool = False,
    maintenance: Sequence[str] = (),
    depends_on: Sequence[str] = (),
    restart: str | None = None,
    remedies: str = "auto",
    fail_after: int = 1,
    on_timeout: str = "unknown",
    escalate: Sequence[str] = (),
    lessons: str = "auto",
    timeout: float | str | None = None,
    settle: float | str | None = None,
    protect_check: bool = True,
    allow: Sequence[str] = (),
    allow_write: Sequence[str] = (),
    tools: Sequence[str] = (),
    max_tokens_per_day: int | None = None,
    max_usd_per_day: float | None = None,
    ping: str | None = None,
    observe_only: bool = False,
    queue: str | None = None,
) -> Json:
    """Start an agent, and the daemon if none runs. Returns the agent at once."""
    given = {key: value for key, value in locals().items() if not (key in EMPTY_IS_DEFAULT and value == "")}
    spec = read_spec(_plain(given))
    with App() as app:
        return status.agent_json(app, start_spec(app, spec))


def change(agent: int | str, *, unset: Sequence[str] = (), **options: Any) -> Json:
    """Change an agent in place, as `sadhana set` does. `options` are those of `start`, and `goal`.

    Those that `unset` names go back to their defaults first.
    """
    with App() as app:
        return status.agent_json(
            app, amend.set_agent(app, agent_meant(app, agent), unset=_several(unset), **_plain(options))
        )


def list_agents(*, state: str | None = None, realm: str | None = None) -> list[Json]:
    with App() as app:
        return list(status.list_agents(app, state=state, realm=realm)["sadhanas"])


def inspect(agent: int | str, *, history: int = 20) -> Json:
    """An agent, by id or name, with its newest events."""
    with App() as app:
        return status.agent_status(app, agent_meant(app, agent), history)


def wait(agent: int | str, *, timeout: float | str | None = None) -> Json:
    """Return the agent once it has ended or needs a person, or as it stands after `timeout`."""
    with App() as app:
        return status.wait_for_agent(app, agent_meant(app, agent), _seconds(timeout))


def stop(agent: int | str, *, reason: str | None = None) -> Json:
    with App() as app:
        return status.agent_json(app, control.stop_agent(app, agent_meant(app, agent), reason=reason))


def remember(text: str, *, tags: Sequence[str] = (), realm: str | None = None, everywhere: bool = False) -> Json:
    """Store a memory in `realm`, by default the current project's. With `everywhere`, every realm can recall it."""
    with App() as app:
        kept = memories.add_memory(app, text, realm=realm, tags=list(_several(tags)), visibility=2 if everywhere else 0)
        return filed_json(app, kept)


def recall(query: str, *, realm: str | None = None, limit: int = 5) -> list[Json]:
    """The memories that match, best first."""
    with App() as app:
        return [memories.hit_json(hit) for hit in memories.search_memories(app, query, realm=realm, limit=limit)]


def _command(given: str | None, name: str) -> str:
    """An empty one, as an unset variable gives, must not pass for no check at all."""
    return "" if given is None else check_text(given, f"{name} command")


def _plain(options: Json) -> Json:
    """Options as a file would hold them: a path is text, and any other collection than a text is a list."""

    def plain(value: object) -> object:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        return [plain(item) for item in value] if isinstance(value, Iterable) and not isinstance(value, str) else value

    return {name: plain(value) for name, value in options.items()}


def _seconds(duration: float | str | None) -> float | None:
    return None if duration is None else parse_duration(duration)


def _several(values: Sequence[str]) -> tuple[str, ...]:
    """The values as a tuple. A lone string is one value, not a sequence of letters."""
    return (values,) if isinstance(values, str) else tuple(values)
