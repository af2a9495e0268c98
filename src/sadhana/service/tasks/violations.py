"""Let a person accept a task's change of a protected file."""

from collections.abc import Sequence
from pathlib import Path

from sadhana.core.errors import NotFoundError
from sadhana.core.messages import Json
from sadhana.loop import violations
from sadhana.service.agents.control import resume_agent
from sadhana.store import agents
from sadhana.store.protections import Violation
from sadhana.wiring.app import App


def list_violations(app: App, cwd: Path) -> list[Json]:
    """The protected files that tasks in `cwd` have changed, and that nobody has put back or accepted."""
    return [_violation_json(violation) for violation in _standing(app, cwd)]


def accept_changes(app: App, cwd: Path, paths: Sequence[Path] = ()) -> Json:
    """Accept the changes of `paths`, or all. Once none is left, the agents that they paused are resumed."""
    found = _standing(app, cwd)
    if unknown := [path for path in paths if str(path) not in {violation.path for violation in found}]:
        raise NotFoundError(f"No change of {unknown[0]} waits to be accepted. `sadhana accept --list` shows them.")
    accepted = [violation for violation in found if not paths or Path(violation.path) in paths]
    violations.accept(app.db, accepted)
    paused = agents.select(app.db, state="paused", cwd=str(cwd)) if len(accepted) == len(found) else []
    resumed = [resume_agent(app, agent.id).id for agent in paused if agent.cause == "protected_file"]
    return {"accepted": [_violation_json(violation) for violation in accepted], "resumed": resumed}


def _standing(app: App, cwd: Path) -> list[Violation]:
    violations.settle(app.db, str(cwd), app.clock())
    return violations.standing(app.db, [cwd])


def _violation_json(violation: Violation) -> Json:
    return {"path": violation.path, "part": violation.part, "task_id": violation.run_id, "at": violation.created_at}
