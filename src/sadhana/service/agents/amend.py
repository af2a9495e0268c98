"""Change the options of an agent, as `sadhana set` does."""

from collections.abc import Callable, Sequence
from typing import Any

from sadhana.core.errors import UsageError
from sadhana.core.events import ignore
from sadhana.core.inputs import check_text
from sadhana.models.choose import prepare
from sadhana.models.ids import NO_MODEL
from sadhana.service.agents.control import Key, editing, require_unended
from sadhana.service.agents.revise import check_revision, revise
from sadhana.service.agents.spec import AgentSpec, amended, differing, option_named, read_options
from sadhana.service.agents.spec_checks import SpecChecker, check_has_work, check_place, prepare_sandbox
from sadhana.service.agents.spec_rows import spec_of
from sadhana.store import agents
from sadhana.store.agents import Agent
from sadhana.wiring.app import App
from sadhana.wiring.environments import settings_of


def set_agent(
    app: App,
    key: Key,
    *,
    unset: Sequence[str] = (),
    vet: Callable[[AgentSpec, AgentSpec], None] = lambda old, new: None,
    **given: Any,
) -> Agent:
    """Change the options of the spec that are `given`, after putting those of `unset` back to their defaults.

    `vet` sees the spec before and after, and may refuse the change by raising.
    """
    values, cleared = read_options(given), [option_named(name.replace("-", "_")) for name in unset]
    if not (values or cleared):
        raise UsageError("Nothing to set. See `sadhana set --help`.")
    agent, checker = agents.get(app.db, key), SpecChecker(app)
    require_unended(agent)

    def wanted(agent: Agent) -> AgentSpec:
        old = spec_of(agent)
        new = amended(old, values, cleared)
        check_text(new.goal, "goal")
        if "cwd" in cleared and "cwd" not in values:
            raise UsageError("An agent needs a directory. Name another with --cwd.")
        new = checker.complete(new, only=differing(old, new))
        if agent.kind == "goal" and {"keep", "until", "sense", "observe_only"} & {*differing(old, new)}:
            check_has_work(new)
        if agent.file and new.name != old.name:
            raise UsageError(f"{agent.label} has its name from {agent.file}, by which `sadhana up` knows it.")
        check_revision(agent, new)
        vet(old, new)
        return new

    spec = wanted(agent)
    if "model" in values and spec.model != NO_MODEL:
        prepare(spec.model, settings_of(app, agent.environment), confirm=lambda question: True, emit=ignore)
    if {"allow_write", "cwd"} & values.keys():
        prepare_sandbox(app, spec)
    with editing(app, agent.id) as agent:  # Someone else may have changed it while the model was made ready.
        require_unended(agent)
        spec = wanted(agent)
        if {"name", "depends_on"} & values.keys():
            check_place(app, spec, agent)
        revise(app, agent, spec, interrupt=bool({"goal", "model"} & values.keys()))
    return agents.get(app.db, agent.id)
