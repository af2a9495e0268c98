"""Wire up the cycle, for the daemon and for a fleet's worker alike."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from sadhana.agents.cycle import Cycle, Runtime
from sadhana.agents.goal import pursue
from sadhana.core.errors import SadhanaError
from sadhana.loop.task import Kit, Tool
from sadhana.service.app import App
from sadhana.service.environments import settings_of
from sadhana.service.kit import make_kit
from sadhana.store.agents import Agent


def make_runtime(app: App) -> Runtime:
    return Runtime(
        app.db,
        app.clock,
        job_for=partial(_job_for, app),
        kit_for=partial(agent_kit, app),
        tools_for=partial(_tools_for, app),
        observe=lambda agent: None,
        slots=threading.Semaphore(max(1, app.settings.agents.concurrency)),
    )


def agent_kit(app: App, agent: Agent) -> Kit:
    return make_kit(
        app,
        Path(agent.cwd),
        agent.model,
        settings=settings_of(app, agent.environment),
        allow=agent.options.allow,
        allow_write=agent.options.allow_write,
    )


def _job_for(app: App, kind: str) -> Callable[[Cycle], None]:
    """A job's code is imported when an agent first needs it."""
    match kind:
        case "goal":
            return pursue
    raise SadhanaError(f"This version of Sadhana has no agents of the kind '{kind}'. Upgrade it.")


@contextmanager
def _tools_for(app: App, cycle: Cycle) -> Iterator[Sequence[Tool]]:
    yield ()
