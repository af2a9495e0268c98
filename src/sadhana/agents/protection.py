"""Stop an agent whose check means nothing any more, because a task changed a file that it rests on."""

from sadhana.agents.cycle import Cycle
from sadhana.agents.repair import abandon
from sadhana.loop import violations
from sadhana.loop.protection import agent_scope, checks_of, remember_changes_since, roots_of
from sadhana.store import journal, protections
from sadhana.store.protections import Violation


def pause_if_violated(cycle: Cycle) -> bool:
    """Pause the agent if a task has changed a file that its check rests on, and say whether it did."""
    if not (found := _voiding(cycle)):
        return False
    abandon(cycle)
    cycle.note(health="failing")
    way_out = f"{violations.way_out(found)}. After an undo, run `sadhana resume {cycle.agent.id}`."
    reason = f"a protected file changed during a repair: {violations.listed(found, cycle.workspace.workdir)}"
    cycle.end("paused", reason, way_out, cause="protected_file")
    return True


def follow_ups(cycle: Cycle, run_id: int) -> list[str]:
    """What a repair did to the check, or to a program that it runs, for the incident to tell."""
    return list(journal.get_run(cycle.db, run_id).baseline.get("check_warnings", ()))


def _voiding(cycle: Cycle) -> list[Violation]:
    """While no task has touched a protected file, this costs one query and reads no file."""
    agent, options = cycle.agent, cycle.agent.options
    checks = checks_of(agent)
    _take_over_repair_of_1_0(cycle, checks)
    if not protections.any_for(cycle.db, agent.cwd):
        return []
    workspace = cycle.workspace
    violations.settle(cycle.db, agent.cwd, cycle.now(), idle_agent=agent.id)
    if not (found := violations.standing(cycle.db, roots_of(workspace))):
        return []
    scope = agent_scope(workspace, agent)
    counted = [one for one in found if options.protect_check or one.part == "glob"]
    return [one for one in counted if violations.voids(one, scope, checks)]


def _take_over_repair_of_1_0(cycle: Cycle, checks: list[str]) -> None:
    """Remember what an older repair has changed of the protected files.

    A repair that release 1.0.0 left open has its record with its run.
    """
    globs, run_id = cycle.agent.options.protect, cycle.state.run
    if globs and run_id and (digest := journal.get_run(cycle.db, run_id).baseline.get("protected")) is not None:
        remember_changes_since(cycle.workspace, run_id, checks, globs, digest)
