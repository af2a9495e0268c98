"""Find out, before an agent starts, whether the sandbox will stand in its way."""

from dataclasses import replace
from pathlib import Path

from sadhana.agents.diagnosis import target_of
from sadhana.core.text import one_line
from sadhana.diagnose.controls import controls
from sadhana.diagnose.scene import Scene
from sadhana.loop.checks import probe
from sadhana.loop.remedying import may_write
from sadhana.models.ids import NO_MODEL
from sadhana.service.agents.spec import AgentSpec
from sadhana.shell.sandbox import Sandbox
from sadhana.store.agents import Agent
from sadhana.wiring.agent_workspaces import workspace_of
from sadhana.wiring.app import App
from sadhana.wiring.workspace import make_workspace

PATIENCE_SECONDS = 3


def sandbox_difference(app: App, spec: AgentSpec) -> str:
    """A warning if the check fails inside the sandbox and passes outside. A slow check is not waited for.

    It runs the check unconfined, so it is only for a command that the user has typed.
    """
    if not (command := spec.keep or spec.until):
        return ""
    workspace = make_workspace(app, Path(spec.cwd), NO_MODEL, allow=spec.allow, allow_write=spec.allow_write)
    if workspace.sandbox.kind == "none":
        return ""
    inside = probe(workspace, command, lambda: False, PATIENCE_SECONDS)
    if inside.passed or inside.exit_code is None:
        return ""
    if not probe(replace(workspace, sandbox=Sandbox("none")), command, lambda: False, PATIENCE_SECONDS).passed:
        return ""
    if probe(workspace, command, lambda: False, PATIENCE_SECONDS).passed:
        return ""  # It came right by itself.
    return (
        "The check passes outside the sandbox and fails inside it, where the agent runs it. "
        "If it writes outside this folder, allow that with --allow-write. "
        f"It said: {one_line(inside.text, 400) or 'nothing'}"
    )


def restart_warning(app: App, agent: Agent) -> str:
    """A warning if the service that runs now could not be started again without a person, for want of `--restart`."""
    options = agent.options
    if not options.keep or options.restart or options.observe_only or agent.queue:
        return ""
    workspace = workspace_of(app, agent)
    for way in controls(Scene(target_of(agent, workspace), None, "")):
        outside = [path for path in way.facts["writes"] if not may_write(workspace, path)]
        if outside and not way.facts["control"].managed:
            return (
                f"{way.facts['process'].name} writes {outside[0]}, which the sandbox forbids, so starting it again "
                f"would wait for your approval. To spare yourself that: `sadhana set {agent.id} --restart CMD`."
            )
    return ""
