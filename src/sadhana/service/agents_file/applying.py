"""`up` and `down`. Each changes all of a file's agents in one commit, or none."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from sadhana.agents.state import AgentState
from sadhana.core import codec
from sadhana.core.errors import BlockedError, CancelledError, NotFoundError, SadhanaError
from sadhana.core.events import Emit, Notice, ignore
from sadhana.core.messages import Json
from sadhana.memory import remember
from sadhana.models.choose import prepare
from sadhana.models.ids import NO_MODEL
from sadhana.service.agents import control
from sadhana.service.agents.revise import revise
from sadhana.service.agents.spec import DEFAULTS, OPTIONS, differing
from sadhana.service.agents.spec_checks import prepare_sandbox
from sadhana.service.agents.spec_rows import shown_spec
from sadhana.service.agents.start import add_agent, sandbox_warning
from sadhana.service.agents_file.authorship import unasked_edit
from sadhana.service.agents_file.lessons import store_lessons
from sadhana.service.agents_file.planning import Plan, Planner, Step
from sadhana.service.agents_file.reading import UNCHANGED, AgentsFile, file_path, read_file
from sadhana.service.hosting import engine
from sadhana.store import agents, agents_files, journal
from sadhana.store.agents import ENDED, Agent
from sadhana.tools.own_tool_specs import goal_tools_warning
from sadhana.wiring.app import App
from sadhana.wiring.environments import save_environment


def up(
    app: App,
    given: Path,
    *,
    dry_run: bool = False,
    vouched: bool = False,
    start_engine: bool = True,
    confirm: Callable[[str], bool] = lambda question: True,
    emit: Emit = ignore,
) -> Json:
    """Make the agents match a file, and say what that took.

    `vouched` says that a person has read what a model may have written in it. `confirm` is asked before a model is
    downloaded.
    """
    file = read_file(file_path(given), app.settings.env)
    planner = Planner(app, file)
    plan = planner.plan()
    doubt = "" if vouched or plan.is_empty else unasked_edit(app, file.path)
    if dry_run:
        return _report(app, file, plan, [doubt])
    if doubt:
        raise BlockedError(f"{doubt} If it is right, run `sadhana up --yes`. {UNCHANGED}")
    _prepare_sandboxes(app, file, plan)
    warnings = [sandbox_warning(app), *_prepare_models(app, plan, confirm, emit)]
    if start_engine:
        engine.prepare_engine(app, plan.steps[0].spec.queue)
    with remember.writing(app.db):
        plan = planner.plan()  # Someone may have changed an agent meanwhile.
        touched = _carry_out(app, file, plan, planner.environment, "running" if start_engine else "pending")
    _announce(app, touched, plan.left_out)
    for agent in agents.select(app.db, file=str(file.path)):
        if (words := goal_tools_warning(agent)) and agent.id in touched:
            warnings.append(f"{agent.short_name}: {words}")
    return _report(app, file, plan, warnings)


def down(app: App, given: Path) -> Json:
    """Stop a file's agents, and delete nothing. The file is not read, so it may be broken or gone."""
    path = file_path(given)
    with app.db.transaction():
        ours = agents.select(app.db, file=str(path))
        if not ours and not path.is_file():
            raise NotFoundError(f"There is no file {path}, and no agent came from it. -f names another.")
        active = [agent for agent in ours if agent.state not in ENDED]
        for agent in active:
            control.end_agent(app, agent, "done", "stopped by `sadhana down`", "taken_down")
    _announce(app, [], active)
    return {"file": str(path), "stopped": [agent.short_name for agent in active]}


def _prepare_sandboxes(app: App, file: AgentsFile, plan: Plan) -> None:
    distinct = {(step.spec.cwd, step.spec.allow_write): step for step in plan.steps if step.verdict != "unchanged"}
    for step in distinct.values():
        with file.about("agents", step.name):
            prepare_sandbox(app, step.spec)


def _prepare_models(app: App, plan: Plan, confirm: Callable[[str], bool], emit: Emit) -> list[str]:
    """A model that is not ready holds up no agent, since each can check and repair without one."""
    warnings = []
    for model in sorted({step.spec.model for step in plan.steps if _has_new_model(step)} - {NO_MODEL}):
        try:
            prepare(model, app.settings, confirm=confirm, emit=emit)
        except CancelledError:
            raise
        except SadhanaError as error:
            warnings.append(f"The model {model} is not ready, so its agents repair without one for now. {error}")
    return warnings


def _has_new_model(step: Step) -> bool:
    return step.agent is None or step.agent.model != step.spec.model


def _carry_out(
    app: App, file: AgentsFile, plan: Plan, environment_of: Callable[[str], Mapping[str, str]], state: str
) -> list[int]:
    """Carry the plan out, and return the ids of the agents that were created or changed.

    `state` is for those that start.
    """

    @cache
    def environment(old: str = "") -> str:
        """An agent that goes on keeps the variables that this shell lacks."""
        before = environment_of(old) if old else {}
        was_private = before.keys() - agents.environment(app.db, old).keys() if old else set()
        return save_environment(app, {**before, **app.settings.env}, file.secrets | was_private)

    touched = []
    for step in plan.steps:
        if (agent := step.agent) is None:
            columns = {"kind": "goal", "config": {}, "state": state, "file": str(file.path)}
            touched.append(add_agent(app, step.spec, environment=environment(), **columns).id)
        elif step.differences:
            has_ended = agent.state in ENDED
            variables = environment() if has_ended else environment(agent.environment)
            agents.change(app.db, agent.id, file=str(file.path), environment=variables)
            needs_cycle = has_ended or any(one["option"] not in OPTIONS for one in step.differences)
            revise(app, _revive(app, agent, state) if has_ended else agent, step.spec, interrupt=needs_cycle)
            touched.append(agent.id)
    for agent in plan.left_out:
        control.end_agent(app, agent, "done", "it is no longer in its file", "taken_down")
    store_lessons(app, plan.lessons)
    agents_files.note_applied(app.db, str(file.path))
    return touched


def _revive(app: App, agent: Agent, state: str) -> Agent:
    """Start an agent again that has ended.

    Its incident was closed when it ended. The new epoch shuts out a last cycle that may still be winding up.
    """
    remembered = replace(codec.decode(AgentState, agent.scratch), incident=None, incident_id=None, sensed=None, told=[])
    scratch = codec.encode(remembered, agent.scratch, sparse=True)
    agents.change(app.db, agent.id, state=state, reason="", health="unknown", epoch=agent.epoch + 1, scratch=scratch)
    journal.append(app.db, Notice("Started again by `sadhana up`."), app.clock(), agent_id=agent.id)
    return agents.get(app.db, agent.id)


def _announce(app: App, touched: list[int], stopped: list[Agent]) -> None:
    for agent_id in touched:
        engine.announce(app, agent_id)
    for agent in stopped:
        engine.announce(app, agent.id)
        control.wake_dependants(app, agent.id)


def _report(app: App, file: AgentsFile, plan: Plan, warnings: list[str]) -> Json:
    """The names by what happens to them. `differences` has, for a new agent, what the file grants it."""
    report: Json = {"created": [], "changed": [], "unchanged": []}
    differences, resting = {}, []
    for step in plan.steps:
        report[step.verdict].append(step.name)
        if listed := step.differences if step.agent else _grants(app, step):
            differences[step.name] = listed
        if step.agent and step.agent.state == "paused":
            resting.append(f"{step.name} stays paused: {step.agent.reason}. Run `sadhana resume {step.agent.id}`.")
        elif step.agent and step.agent.state in ENDED and not step.differences:
            resting.append(f"{step.name} has ended: {step.agent.reason}. It runs again once the file changes it.")
    return report | {
        "stopped": [agent.short_name for agent in plan.left_out],
        "differences": differences,
        "warnings": [*filter(None, warnings), *resting],
        "file": str(file.path),
    }


def _grants(app: App, step: Step) -> list[Json]:
    granted = [name for name in differing(DEFAULTS, step.spec) if OPTIONS[name].grants]
    shown = shown_spec(step.spec, app.mask, granted)
    return [{"option": name, "old": None, "new": shown[name]} for name in granted]
