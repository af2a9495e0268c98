"""`sadhana pause`, `resume`, `stop`, `wake`, `set` and `remove`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from sadhana.cli.common import F, agent_argument, answer, common_options, duration, open_app, workdir
from sadhana.cli.options import changing_options, switched_back
from sadhana.core.clock import format_duration
from sadhana.service.agents.spec import OPTIONS

if TYPE_CHECKING:
    from sadhana.store.agents import Agent
    from sadhana.wiring.app import App

_ALL_APPLIES_TO = {
    "pause": ("pending", "running"),
    "resume": ("paused",),
    "stop": ("pending", "running", "paused"),
    "remove": ("done", "failed"),
}


def _one_or_all(command: F) -> F:
    command = common_options(command)
    command = click.option("--all", "every", is_flag=True, help="Every agent that this applies to.")(command)
    return agent_argument(required=False)(command)


@click.command("pause")
@click.option("--for", "seconds", type=duration, metavar="T", help="Resume by itself after this long.")
@_one_or_all
def pause_command(agent: str | None, every: bool, seconds: float | None, as_json: bool) -> None:
    """Pause an agent before its next command.

    \b
    Example:
      sadhana pause web --for 30m
    """
    from sadhana.service.agents.control import pause_agent

    said = f"is paused for {format_duration(seconds)}" if seconds else ""
    _apply(lambda app, key: pause_agent(app, key, seconds=seconds), agent, every, as_json, said)


@click.command("resume")
@_one_or_all
def resume_command(agent: str | None, every: bool, as_json: bool) -> None:
    """Let a paused agent go on.

    \b
    Example:
      sadhana resume 1
    """
    from sadhana.service.agents.control import resume_agent

    _apply(resume_agent, agent, every, as_json)


@click.command("stop")
@click.option("--reason", metavar="TEXT", help="Why, for the record.")
@click.option("--failed", is_flag=True, help="Leave it `failed`, and not `done`.")
@_one_or_all
def stop_command(agent: str | None, every: bool, reason: str | None, failed: bool, as_json: bool) -> None:
    """End an agent for good, before its next command.

    \b
    Example:
      sadhana stop 1 --reason "the service is retired"
    """
    from sadhana.service.agents.control import stop_agent

    _apply(lambda app, key: stop_agent(app, key, success=not failed, reason=reason), agent, every, as_json)


@click.command("remove")
@_one_or_all
def remove_command(agent: str | None, every: bool, as_json: bool) -> None:
    """Delete an ended agent and its history. Its lessons stay.

    \b
    Example:
      sadhana remove --all
    """
    from sadhana.service.agents.control import remove_agent

    _apply(remove_agent, agent, every, as_json, "is removed")


@click.command("wake")
@agent_argument()
@click.option("--quiet", is_flag=True, help="Add no line about this wake-up to the log, as suits a script.")
@common_options
def wake_command(agent: str, quiet: bool, as_json: bool) -> None:
    """Have an agent run a cycle now. Its log says what it did.

    \b
    Example:
      sadhana wake tests
    """
    from sadhana.service.agents.control import wake_agent

    _apply(lambda app, key: wake_agent(app, key, asked=not quiet), agent, False, as_json, "is due now")


@click.command("set")
@agent_argument()
@changing_options(*OPTIONS)
@click.option("--unset", multiple=True, metavar="OPTION", help="Put an option back to its default first. Repeatable.")
@common_options
def set_command(agent: str, unset: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Change any option of an agent, which keeps its history.

    A new list replaces the old one, but for those that say that they add. Paths start from the agent's directory.

    \b
    Example:
      sadhana set 1 --interval 10m --model qwen3.5:4b
      sadhana set web --allow-write /var/log/web --unset notify
    """
    from sadhana.service.agents.amend import set_agent

    given["cwd"] = given["cwd"] and str(workdir(given["cwd"]))
    cleared = [*(name.lstrip("-") for name in unset), *switched_back()]
    _apply(lambda app, key: set_agent(app, key, unset=cleared, **given), agent, False, as_json, "is changed")


def _apply(
    change: Callable[["App", int | str], "Agent"], key: str | None, every: bool, as_json: bool, said: str = ""
) -> None:
    from sadhana.service.agents.control import parting_words
    from sadhana.service.agents.status import agent_json, list_agents

    if (key is None) != every:
        raise click.UsageError("Name one agent, or give --all.")
    context = click.get_current_context()
    app, verb = open_app(), str(context.command.name)
    listed = list_agents(app)["sadhanas"] if every else []
    keys = [one["id"] for one in listed if one["state"] in _ALL_APPLIES_TO[verb]] if key is None else [key]
    shown, lines = [], []
    for agent in (change(app, one) for one in keys):
        note = parting_words(app, agent) if verb == "stop" else ""
        shown.append(agent_json(app, agent) | ({"note": note} if note else {}))
        if verb == "wake" and not shown[-1]["served"]:
            note = "Nothing runs its cycles, so it waits: see `sadhana daemon status`."
        elif verb == "wake" and not context.params["quiet"]:
            note = f"`sadhana log {agent.id}` will say what it did."
        lines.append(f"{agent.label} {said or 'is ' + agent.state}. {note}".rstrip())
    data = {"count": len(shown), "sadhanas": shown} if every else shown[0]
    answer(as_json, data, "\n".join(lines) or f"There is no agent to {verb}.")
