"""Start an agent. Everything is checked before anything is stored."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from sadhana.agents.schedule import next_cron
from sadhana.core.events import Emit, ignore
from sadhana.core.inputs import check_text
from sadhana.core.messages import Json
from sadhana.models.choose import prepare
from sadhana.models.ids import NO_MODEL
from sadhana.service.agents.spec import DEFAULTS, OPTIONS, AgentSpec, read_spec
from sadhana.service.agents.spec_checks import (
    SpecChecker,
    check_has_work,
    check_place,
    check_settings,
    local_zone,
    prepare_sandbox,
)
from sadhana.service.agents.spec_rows import columns_of, given_in
from sadhana.service.hosting import engine
from sadhana.shell.sandbox import absence_warning
from sadhana.store import agents
from sadhana.store.agents import Agent, Options
from sadhana.wiring.app import App
from sadhana.wiring.environments import save_environment


def start_spec(
    app: App,
    spec: AgentSpec,
    *,
    kind: str = "goal",
    config: Json | None = None,
    parent_id: int | None = None,
    check_model: bool = True,
    start_engine: bool = True,
    confirm: Callable[[str], bool] = lambda question: True,
    emit: Emit = ignore,
) -> Agent:
    """Store the agent that `spec` describes. `kind` names the job that its cycles run, and `config` is that job's.

    Without `check_model`, the model is not contacted until it is needed. Without `start_engine`, the agent is
    `pending` until a daemon runs it.
    """
    spec = checked_for_start(app, spec, kind)
    if check_model and spec.model != NO_MODEL:
        prepare(spec.model, app.settings, confirm=confirm, emit=emit)
    if start_engine:
        engine.prepare_engine(app, spec.queue)
    with app.db.transaction():
        check_place(app, spec)
        state = "running" if start_engine else "pending"
        job = {"kind": kind, "config": config or {}, "parent_id": parent_id}
        agent = add_agent(app, spec, environment=save_environment(app), state=state, **job)
    engine.announce(app, agent.id)
    return agent


def start_agent(app: App, goal: str, cwd: Path, options: Options | None = None, **given: Any) -> Agent:
    """`start_spec` for code that has `Options` in hand. `given` has more of the spec, and its keywords."""
    stored = {name: value for name, value in given_in(options or Options()).items() if value != getattr(DEFAULTS, name)}
    more = {name: value for name, value in given.items() if name in OPTIONS and value != ""}
    spec = read_spec({"goal": goal, "cwd": str(cwd), **stored, **more})
    return start_spec(app, spec, **{name: value for name, value in given.items() if name not in OPTIONS})


def checked_for_start(app: App, spec: AgentSpec, kind: str = "goal") -> AgentSpec:
    """The spec of a new agent, as it would be stored."""
    check_text(spec.goal, "goal")
    check_settings(app)
    spec = SpecChecker(app).complete(spec)
    if kind == "goal":
        check_has_work(spec)
    check_place(app, spec)
    prepare_sandbox(app, spec)
    return replace(spec, model=NO_MODEL) if spec.observe_only else spec


def add_agent(app: App, spec: AgentSpec, **columns: Any) -> Agent:
    """Add the row of a spec that is checked. `columns` are those that no spec gives."""
    now, zone = app.clock(), local_zone(app)
    first_wake = next_cron(spec.cron, zone, now) if spec.cron else now
    return agents.add(app.db, **columns_of(spec, zone), **columns, next_wake=first_wake, created_at=now, updated_at=now)


def sandbox_warning(app: App) -> str:
    return absence_warning(app.settings.sandbox.mode)
