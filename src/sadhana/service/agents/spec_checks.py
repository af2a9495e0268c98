"""Check a spec against this machine and the store, and fill in what it leaves to them. Nothing is changed."""

import os
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from sadhana.agents.alerts import check_url
from sadhana.agents.dependencies import check_dependencies
from sadhana.agents.nagios import check_nagios
from sadhana.agents.pings import check_ping
from sadhana.agents.schedule import next_cron
from sadhana.agents.windows import check_window
from sadhana.core.clock import MAX_SECONDS
from sadhana.core.errors import UsageError, suggest
from sadhana.core.inputs import check_directory
from sadhana.core.messages import Json
from sadhana.memory.realms import realm_of
from sadhana.models.choose import choose_model
from sadhana.models.ids import NO_MODEL
from sadhana.policy.judge import check_rule
from sadhana.service.agents.names import agent_meant
from sadhana.service.agents.spec import DEFAULT_INTERVAL, OPTIONS, AgentSpec, SpecError, blaming
from sadhana.service.agents.spec_rows import options_of
from sadhana.service.hosting import engine
from sadhana.shell.sandbox import make_sandbox
from sadhana.store import agents
from sadhana.store.agents import Agent
from sadhana.tools.mcp_tools import check_tool_names
from sadhana.tools.own_tool_specs import TOOLS
from sadhana.wiring.app import App
from sadhana.wiring.policy import make_policy
from sadhana.wiring.workspace import escalation

MIN_INTERVAL = 0.1
MAX_NAME = 100


class SpecChecker:
    """Checks specs, and fills in their defaults.

    It remembers what it has looked up, so that one checker serves a file of many agents.
    """

    def __init__(self, app: App) -> None:
        self._app = app
        self._model = cache(partial(choose_model, app.settings))
        self._realm = cache(realm_of)
        self._directory = cache(lambda path: str(check_directory(Path(path))))
        self._queue = cache(partial(engine.choose_queue, app))
        self._check_url = cache(check_url)

    def complete(self, spec: AgentSpec, only: Collection[str] = OPTIONS) -> AgentSpec:
        """The spec as it is stored, with its defaults and whole paths. A fault raises a `SpecError`.

        With `only`, the other options are taken as they are, so that one that has gone stale holds up no change.
        """
        _check_combinations(spec)
        for name, check in self._checks().items():
            if name in only:
                given = getattr(spec, name)
                for value in given if isinstance(given, tuple) else filter(None, [given]):
                    with blaming(name):
                        check(value)
        for name, fill in self._fillers().items():
            if name in only:
                with blaming(name):
                    filled: Json = {name: fill(spec)}
                if filled[name] != getattr(spec, name):
                    spec = replace(spec, **filled)
        return spec

    def _checks(self) -> dict[str, Callable[[Any], object]]:
        """For some options, the check of a value or of each entry of a list."""
        return {
            "name": check_name,
            "cron": lambda cron: next_cron(cron, local_zone(self._app), self._app.clock()),
            "maintenance": lambda text: check_window(text, local_zone(self._app)),
            "allow": check_rule,
            "tools": self._check_tool,
            "notify": self._check_url,
            "ping": check_ping,
        }

    def _fillers(self) -> dict[str, Callable[[AgentSpec], object]]:
        """For some options, the value to store. Each may rely on those before it."""
        return {
            "cwd": lambda spec: self._directory(spec.cwd),
            "interval": lambda spec: None if spec.cron else check_interval(spec.interval or DEFAULT_INTERVAL),
            "watch": lambda spec: tuple(dict.fromkeys(_watched(spec.cwd, path) for path in spec.watch)),
            "depends_on": self._full_names,
            "realm": lambda spec: spec.realm or self._realm(Path(spec.cwd)),
            "escalate": lambda spec: escalation(self._app, spec.escalate, spec.model),
            "model": self._model_of,
            "queue": lambda spec: self._queue(spec.queue),
        }

    def _full_names(self, spec: AgentSpec) -> tuple[str, ...]:
        return tuple(dict.fromkeys(str(agent_meant(self._app, name, Path(spec.cwd))) for name in spec.depends_on))

    def _model_of(self, spec: AgentSpec) -> str:
        if spec.observe_only and not spec.model:
            return NO_MODEL
        model = self._model(spec.model)
        return NO_MODEL if model.lower() == NO_MODEL else model

    def _check_tool(self, glob: str) -> None:
        check_tool_names(self._app.settings, [glob], TOOLS)


def check_has_work(spec: AgentSpec) -> None:
    """Refuse an agent that keeps a goal, if it has neither a model to think with nor anything to run.

    The other kinds bring their own work.
    """
    if (spec.model == NO_MODEL or spec.observe_only) and not (spec.until or spec.keep or spec.sense):
        message = "An agent that does not think needs something to check. Add --keep, --until or --sense."
        raise SpecError(message, "observe_only" if spec.observe_only else "model")


def check_settings(app: App) -> None:
    """Refuse the settings that would break every agent."""
    for url in app.settings.alerts.urls:
        check_url(url)
    check_tool_names(app.settings, ())
    make_policy(app.settings, app.settings.paths.user_home)


def prepare_sandbox(app: App, spec: AgentSpec) -> None:
    """Refuse a sandbox that cannot be made. This is the one check that writes: it makes the paths of `allow_write`."""
    with blaming("allow_write"):
        make_sandbox(app.settings, Path(spec.cwd), spec.allow_write)


def check_place(app: App, spec: AgentSpec, agent: Agent | None = None) -> None:
    """Among the stored agents: its name must be free, and those that it depends on must exist and not depend on it.

    `agent` is the one that is to take the spec, unless that is a new one.
    """
    holders = agents.select(app.db, name=spec.name) if spec.name else []
    if holders and (other := holders[0].id) != (agent and agent.id):
        message = f"Agent {other} has the name '{spec.name}'. Choose another, or run `sadhana remove {other}`."
        raise SpecError(message, "name")
    if not spec.depends_on:
        return
    needs = {one.name: one.options.depends_on for one in agents.select(app.db) if one.name}
    if unknown := next((name for name in spec.depends_on if name not in needs and name != spec.name), None):
        raise SpecError(f"There is no agent named '{unknown}' to depend on.{suggest(unknown, needs)}", "depends_on")
    with blaming("depends_on"):
        for name in {spec.name, (agent and agent.name) or spec.name}:  # The others still know it by its old name.
            check_dependencies(name, spec.depends_on, lambda other: needs.get(other, ()))


def check_name(name: str) -> None:
    if not name.strip() or name.isdigit() or not name.isprintable() or len(name) > MAX_NAME:
        raise UsageError(
            f"A name is one line of at most {MAX_NAME} characters, and not a number, which would read as an id."
        )


def check_interval(seconds: float) -> float:
    if not MIN_INTERVAL <= seconds <= MAX_SECONDS:
        raise UsageError(f"The interval must be from {MIN_INTERVAL} s to 3650d, not {seconds:g} s.")
    return seconds


def local_zone(app: App) -> str:
    """The time zone that `TZ` names. An empty one is the machine's."""
    return app.settings.env.get("TZ", "").removeprefix(":")


def _check_combinations(spec: AgentSpec) -> None:
    has_check = spec.until or spec.keep
    if spec.until and spec.keep:
        raise SpecError("Give --until (done when it passes) or --keep (never done), not both.", "until")
    if spec.interval is not None and spec.cron:
        raise SpecError("Give --interval or --cron, not both.", "cron")
    if spec.stable_for and not spec.until:
        raise SpecError("--stable-for goes with --until.", "stable_for")
    if spec.restart and not has_check:
        raise SpecError("--restart goes with --keep or --until, which says whether it has helped.", "restart")
    with blaming("nagios"):
        check_nagios(options_of(spec))


def _watched(cwd: str, path: str) -> str:
    whole = Path(cwd, os.path.expanduser(path)).resolve()
    if not whole.parent.is_dir():
        raise UsageError(f"Cannot watch {whole}: its folder does not exist.")
    return str(whole)
