"""The tools that start, show and steer agents, shepherds among them."""
# ruff: noqa: A002 - parameters bear the names that clients send

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field

from sadhana.core.clock import parse_duration
from sadhana.core.errors import UsageError
from sadhana.core.inputs import check_count, check_directory, check_text
from sadhana.core.messages import Json
from sadhana.mcp import brains, results
from sadhana.mcp.arguments import AgentId, Directory, Interval, OnlyRealm, Realm
from sadhana.mcp.pipelines import Ours, without_our_options
from sadhana.mcp.spec import CHECKS, REFUSED, arguments, require_allowed, require_no_wider
from sadhana.mcp.tool import Tool
from sadhana.service.agents import amend, control, status
from sadhana.service.agents.names import agent_meant
from sadhana.service.agents.spec import DEFAULT_TURNS, SpecError, read_spec, with_keys_for_flags
from sadhana.service.agents.spec_values import TEXTS
from sadhana.service.agents.start import sandbox_warning, start_spec
from sadhana.service.pipelines import shepherd
from sadhana.service.pipelines.why import why
from sadhana.store.agents import Agent, Options
from sadhana.wiring.app import App

T = TypeVar("T")
Goal = Annotated[str, Field(description="What the agent is to achieve or keep true, in plain words.")]
Turns = Annotated[int, Field(description="The most model calls in one cycle.")]


def sadhana_start(
    app: App,
    goal: Goal,
    cwd: Directory = "",
    brain_provider: Annotated[str | None, Field(description="local, or claude for the Claude CLI.")] = None,
    brain_model: Annotated[str | None, Field(description="A model's name or id. Default: the active model.")] = None,
    interval_seconds: Interval = None,
    max_turns: Turns = DEFAULT_TURNS,
    realm: Realm = None,
    model: Annotated[str | None, Field(description="The same as brain_model.")] = None,
    interval: Annotated[float | str | None, Field(description="The same as interval_seconds.")] = None,
    **options: Any,
) -> Json:
    """Start a background agent that pursues a goal in a shell, and outlives this conversation. Returns at once.

    Give `until` or `keep` where you can: then a command decides whether the goal holds, and no model is called while
    it does. The agent checks every 300 seconds unless told otherwise.
    """
    folder = _folder(cwd)
    require_allowed(app, folder, {name: options[name] for name in CHECKS})
    named = _either(brain_model=brain_model, model=model)
    given = {
        "goal": goal,
        "cwd": str(folder),
        "interval": _either(interval_seconds=_seconds(interval_seconds), interval=_seconds(interval)),
        "max_turns": max_turns,
        "realm": realm or None,
        "model": brains.model_id(app.settings, brain_provider, named),
    }
    with _naming_arguments():
        agent = start_spec(app, read_spec(given | options), check_model=False)
    shown = status.agent_json(app, agent)
    warnings = (*shown["warnings"], brains.unreadiness(app.settings, agent.model), sandbox_warning(app))
    return shown | {"warnings": [*filter(None, warnings)]}


def sadhana_list(
    app: App,
    state: Annotated[str | None, Field(description=f"Only those in this state: {', '.join(status.STATES)}.")] = None,
    realm: OnlyRealm = None,
    limit: Annotated[int, Field(description="The most to return. The newest are kept.")] = 50,
) -> Json:
    """List the agents, shepherds and dreams among them, with their state and health."""
    return status.list_agents(app, state=state or None, realm=realm or None, limit=check_count(limit, "limit"))


def sadhana_status(
    app: App, id: AgentId, history_limit: Annotated[int, Field(description="How many of its newest events.")] = 20
) -> Json:
    """Show one agent: its state and the reason for it, its health, its cost, and what it last saw and did."""
    return status.agent_status(app, agent_meant(app, id), history_limit)


def sadhana_pause(
    app: App,
    id: AgentId,
    duration: Annotated[float | str | None, Field(description="Resume by itself after this long, such as 30m.")] = None,
) -> Json:
    """Pause an agent before its next command. sadhana_resume carries on."""
    return _state(control.pause_agent(app, agent_meant(app, id), "paused over MCP", seconds=_seconds(duration)))


def sadhana_resume(app: App, id: AgentId) -> Json:
    """Resume a paused agent. It checks at once. This approves no command: only the user can, in a terminal."""
    return _state(control.resume_agent(app, agent_meant(app, id)))


def sadhana_stop(
    app: App,
    id: AgentId,
    success: Annotated[bool, Field(description="True ends it as done, and false as failed.")] = True,
    reason: Annotated[str, Field(description="Why, for its history.")] = "",
) -> Json:
    """End an agent for good. A shepherd's pipeline is left running."""
    agent = control.stop_agent(app, agent_meant(app, id), success=success, reason=reason or "stopped over MCP")
    return _state(agent) | ({"note": words} if (words := control.parting_words(app, agent)) else {})


def sadhana_set(
    app: App,
    id: AgentId,
    unset: Annotated[list[str] | None, Field(description="Options to put back to their defaults.")] = None,
    **options: Any,
) -> Json:
    """Change any options of an agent in place. Its history stays. `protect` adds to its list, and other lists replace.

    A change that would let the agent do more, such as a higher cap or an end to `observe_only`, is refused.
    """
    if options["model"]:
        options["model"] = brains.successor(options["model"])
    with _naming_arguments():
        agent = amend.set_agent(
            app, agent_meant(app, id), unset=unset or (), vet=partial(require_no_wider, app), **options
        )
    return status.agent_json(app, agent)


def sadhana_set_goal(app: App, id: AgentId, goal: Goal) -> Json:
    """Give an agent a new goal. Its checks stay, and it starts a new cycle."""
    agent = amend.set_agent(app, agent_meant(app, id), goal=goal)
    return {"id": agent.id, "goal": app.mask(agent.goal)}


def sadhana_set_model(
    app: App,
    id: AgentId,
    model: Annotated[str, Field(description="An Ollama model's name, haiku, sonnet, opus, PROVIDER/NAME, or none.")],
) -> Json:
    """Change the model that an agent thinks with. The model must be ready."""
    return {"id": amend.set_agent(app, agent_meant(app, id), model=brains.successor(model)).id, "model": model}


def sadhana_set_interval(app: App, id: AgentId, interval: Interval) -> Json:
    """Change the time between an agent's cycles. The result gives it in seconds."""
    agent = status.agent_json(app, amend.set_agent(app, agent_meant(app, id), interval=_seconds(interval)))
    return {"id": agent["id"], "interval": agent["interval_seconds"], "interval_seconds": agent["interval_seconds"]}


def sadhana_set_max_turns(app: App, id: AgentId, max_turns: Turns) -> Json:
    """Change how many model calls an agent may make in one cycle."""
    agent = amend.set_agent(app, agent_meant(app, id), max_turns=max_turns)
    return {"id": agent.id, "max_turns": agent.max_turns}


def sadhana_checkpoint(
    app: App,
    id: AgentId,
    summary: Annotated[str, Field(description="What has been done so far.")],
    status: Annotated[str, Field(description="One word on how things stand, such as progressed or blocked.")] = "",
) -> Json:
    """Put a line of progress in an agent's history. Its state does not change."""
    agent = control.checkpoint_agent(app, agent_meant(app, id), summary, status and check_text(status, "status"))
    return {"id": agent.id, "summary": app.mask(summary), "status": app.mask(status)}


def shepherd_start(
    app: App,
    command: Annotated[str | list[str], Field(description="The pipeline's command, such as `snakemake --cores 8`.")],
    cwd: Directory = "",
    interval: Interval = None,
    check: Annotated[str | None, Field(description="A shell command that exits 0 if the results are good.")] = None,
    max_restarts: Annotated[int | None, Field(description="The most restarts. Default: 3.")] = None,
    notify: Annotated[list[str] | str | None, Field(description="Apprise addresses for alerts.")] = None,
) -> Json:
    """Launch a long pipeline (Snakemake, Nextflow, sbatch or any command) under an agent that watches it, finds out
    why it failed, and restarts it when that is safe. Returns at once. Don't start the pipeline yourself as well.
    """
    folder, (argv, ours) = _folder(cwd), without_our_options(shepherd.to_argv(command))
    check = _either(**{"check": check, "--check": ours.check})
    restarts = _either(**{"max_restarts": max_restarts, "--max-restarts": ours.max_restarts})
    require_allowed(app, folder, {"pipeline": shlex.join(argv), "check": check})
    agent = shepherd.start_shepherd(
        app,
        argv if ours != Ours() else command,
        folder,
        Options(notify=(*TEXTS.read(notify or (), "notify"), *ours.notify)),
        check=check or "",
        interval=_either(**{"interval": _seconds(interval), "--interval": _seconds(ours.interval)}),
        max_restarts=shepherd.DEFAULT_RESTARTS if restarts is None else restarts,
    )
    return status.agent_json(app, agent) | {"note": shepherd.standing(app, agent)}


def pipeline_why(app: App, cwd: Directory = "") -> Json:
    """Explain the last pipeline run in a directory from its logs: the cause of a failure, the lines that show it,
    the fix, and whether a restart is safe. It changes nothing, and needs no shepherd.
    """
    return why(_folder(cwd), env=app.settings.env)


@contextmanager
def _naming_arguments() -> Iterator[None]:
    """Have an error name the tool's arguments, and not the command line's flags."""
    try:
        yield
    except SpecError as error:
        raise UsageError(with_keys_for_flags(str(error))) from None


def _folder(cwd: str) -> Path:
    return check_directory(Path(cwd and check_text(cwd, "cwd")))


def _seconds(interval: float | str | None) -> float | None:
    return None if interval is None else parse_duration(interval)


def _either(**synonyms: T | None) -> T | None:
    given = {value for value in synonyms.values() if value is not None}
    if len(given) > 1:
        raise UsageError(f"{' and '.join(map(repr, synonyms))} mean the same, and differ here. Give one of them.")
    return next(iter(given), None)


def _state(agent: Agent) -> Json:
    return {"id": agent.id, "state": agent.state, "reason": agent.reason}


TOOLS = (
    Tool(
        sadhana_start,
        results.Agent,
        destructive=True,
        more=arguments("goal", "cwd", "interval", "max_turns", "realm", "model"),
        refused=REFUSED,
    ),
    Tool(sadhana_list, results.Agents, read_only=True),
    Tool(sadhana_status, results.Status, read_only=True),
    Tool(sadhana_pause, results.State),
    Tool(sadhana_resume, results.State),
    Tool(sadhana_stop, results.State, destructive=True),
    Tool(sadhana_set, results.Agent, destructive=True, more=arguments("cwd"), refused=REFUSED),
    Tool(sadhana_set_goal, results.Goal, destructive=True),
    Tool(sadhana_set_model, results.Model),
    Tool(sadhana_set_interval, results.Interval),
    Tool(sadhana_set_max_turns, results.MaxTurns),
    Tool(sadhana_checkpoint, results.Checkpoint),
    Tool(shepherd_start, results.Agent, destructive=True),
    Tool(pipeline_why, results.Why, read_only=True),
)
