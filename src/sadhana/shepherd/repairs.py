"""A failure with no built-in remedy: replay a lesson, or else ask the model. The next attempt tells if that held."""

import re
import shlex
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sadhana.agents import approvals
from sadhana.agents.repair import abandon, agent_task, had_no_model, is_interrupted, repair, steps_of
from sadhana.agents.schedule import back_off
from sadhana.core.errors import ModelError
from sadhana.core.events import Output, Result, Rung
from sadhana.core.text import one_line
from sadhana.diagnose.errors import read_ending
from sadhana.diagnose.log_reader import modified
from sadhana.lessons.needed import Step
from sadhana.loop.actions import Actions
from sadhana.loop.evidence import standing_steps
from sadhana.loop.journal import Journal
from sadhana.loop.strategy import Strategy, strategy_for, strategy_named
from sadhana.loop.task import Action, Halt, Hooks, Task
from sadhana.loop.writes import effects_of
from sadhana.memory.effects import that_mattered
from sadhana.memory.recall import recall
from sadhana.policy.verdict import Verdict
from sadhana.shepherd import attempts, guard, telling, trials
from sadhana.shepherd.agent import Shepherd
from sadhana.shepherd.attempts import Attempt
from sadhana.shepherd.findings import Failure
from sadhana.shepherd.remedies import Remedy, headline
from sadhana.shepherd.site import Site, name_writers
from sadhana.snapshots import history
from sadhana.store import journal

RULES = (
    "Do not run, unlock or submit the pipeline: it is restarted for you once you reply without a call. "
    "Never fake an input or an output. Editing the workflow, or changing or deleting results, needs a person's "
    "approval. A change to PATH carries over to the pipeline. "
    "If the fault looks like a passing one, change nothing and reply with the one word RETRY. "
    "If you cannot remove the cause, change nothing and say why."
)
_SETS_PATH = re.compile(r"PATH=|\bactivate\b|\bmodule +(load|add)\b|(^|[;&] *)(source|\.) ")
_ASKS_FOR_RETRY = re.compile(r"^\W*RETRY\b|\bRETRY\W*$|^\W*(?i:retry)\W*$")
_LOG_LINES = 12


def try_repair(shepherd: Shepherd, attempt: Attempt, remedy: Remedy) -> bool:
    """Try to repair a failure, and return whether something was changed, so that a restart is worth its cost.

    If not, it says why.
    """
    cycle, watch, failure = shepherd.cycle, shepherd.watch, remedy.failure
    if approvals.is_waiting(cycle):
        return False
    if shepherd.now < watch.retry_at and not cycle.revised:
        cycle.wake_in(watch.retry_at - shepherd.now)
        cycle.explain(cycle.agent.reason)
        return False
    bounds = _bounds(shepherd, attempt, failure)
    while True:
        if not is_interrupted(cycle):
            watch.replaying = None
            trials.choose(shepherd, failure)
        replayed = trials.commands_to_replay(shepherd)
        lesson_id = watch.replaying if replayed else None
        if not lesson_id and cycle.workspace.model is None:
            shepherd.hand_over(
                f"{headline(failure)}, and there is no model to repair it", telling.details(shepherd, remedy)
            )
            return False
        task = agent_task(cycle, goal=_goal(shepherd, failure), remember=False, think=lesson_id is None)
        hooks = _hooks(shepherd, bounds)
        if lesson_id:
            hooks = replace(hooks, first=[(command, "lesson") for command in replayed])
        else:
            task = _with_evidence(shepherd, task, failure)
        result = repair(cycle, task, hooks)
        if _overstepped(shepherd, result, bounds) or approvals.is_awaited(cycle, result):
            return False
        abandon(cycle)
        watch.replaying = None
        rung: Rung = "lesson" if lesson_id else "model"
        if steps := _fix_of(shepherd, task, result):
            how = f"replayed lesson {lesson_id}" if lesson_id else "the model ran"
            commands = [step.command for step in steps]
            shepherd.ledger.fixed.append(f"{headline(failure)}: {how} {trials.quoted_fix(commands)}")
            trials.begin_trial(shepherd, failure, steps, result.id, lesson_id)
            telling.note_attempt(shepherd, rung, how, commands, result)
            return True
        if not lesson_id and _ASKS_FOR_RETRY.search(result.answer) and failure.task not in shepherd.ledger.asked:
            shepherd.ledger.asked.append(failure.task)
            shepherd.ledger.fixed.append(f"{headline(failure)}: tried once more, as the model asked")
            telling.note_attempt(shepherd, rung, "a plain retry", [shlex.join(shepherd.pipeline.command)], result)
            return True
        telling.note_attempt(shepherd, rung, "no repair was found", [], result)
        if not lesson_id:
            _fell_short(shepherd, remedy, result)
            return False


def _with_evidence(shepherd: Shepherd, task: Task, failure: Failure) -> Task:
    """The task with the evidence of the failure.

    A small model gets the error and little else: rules and long logs distract it, and the guard holds anyway.
    """
    cycle = shepherd.cycle
    hits = recall(
        cycle.db, f"{failure.step} {telling.quote(failure)}", realm=cycle.agent.realm, now=cycle.now(), limit=2
    )
    parts = trials.hints_for(shepherd, failure)
    parts += [f"A memory that may help: {hit.memory.text}" for hit in hits if hit.memory.kind != "lesson"]
    parts += [f"Done already: {deed}" for deed in shepherd.ledger.fixed[-3:]]
    parts += filter(None, [telling.found_nearby(shepherd, failure)])
    if _strategy(shepherd).task_last:
        return replace(task, goal=f"Fix the cause of this error{_said(failure)}", context="\n".join(parts))
    parts.append(telling.quote(failure))
    for path in failure.logs[:2]:
        if lines := read_ending(path)[-_LOG_LINES:]:
            parts.append("\n".join((f"The end of {path}:", *(one_line(line.text, 300) for line in lines))))
    context = "\n\n".join(parts).replace(f"{shepherd.pipeline.home}/", "").replace(f"{shepherd.pipeline.folder}/", "")
    return replace(task, goal=f"{task.goal}\nRemove the cause of this error. {RULES}", context=context)


def _goal(shepherd: Shepherd, failure: Failure) -> str:
    return (
        f"In the pipeline `{one_line(shlex.join(shepherd.pipeline.command), 200)}`, {headline(failure)}{_said(failure)}"
    )


def _said(failure: Failure) -> str:
    return f": {one_line(failure.evidence[0].text, 300)}" if failure.evidence else "."


def _strategy(shepherd: Shepherd) -> Strategy:
    if model := shepherd.cycle.workspace.model:
        with suppress(ModelError):  # The repair will meet the same error, and report it.
            return strategy_for(model().profile)
    return strategy_named("strong")


def _bounds(shepherd: Shepherd, attempt: Attempt, failure: Failure) -> guard.Bounds:
    pipeline = shepherd.pipeline
    began = modified(pipeline.home / "attempt-1" / "plan.json")

    def writers() -> str:
        return name_writers(attempts.writers(attempt.system, attempt.run, attempt, Site(pipeline.env)))

    return guard.Bounds(pipeline.folder, pipeline.command, began, shepherd.watch.since, failure, writers)


def _hooks(shepherd: Shepherd, bounds: guard.Bounds) -> Hooks:
    cycle, watch = shepherd.cycle, shepherd.watch

    def judge(action: Action) -> Verdict | None:
        if action.call and action.read_only:
            return None
        verdict: Verdict | None
        if action.call:
            written = (
                path for path in effects_of(cycle.workspace, action).written if path.is_relative_to(bounds.folder)
            )
            verdict, files = guard.judge_tool(bounds), [str(path.relative_to(bounds.folder)) for path in written]
        else:
            verdict, files = guard.judge(action.text, action.cwd, bounds)
        if files:
            shepherd.watch.foreseen[cycle.workspace.mask(action.text)] = files
            shepherd.keep()
        if verdict is None and action.source == "lesson" and action.text == next(iter(watch.replay_commands), ""):
            return Verdict("ask", watch.replay_question, "") if watch.replay_question else None
        return verdict

    def before_call(tokens: int) -> None:
        """End a small model's repair at its first change.

        A small model never says that it has finished, and goes on to undo its work.
        """
        if not _strategy(shepherd).finishes and cycle.state.run:
            steps = Journal(cycle.workspace, Hooks(), cycle.state.run).steps()
            if steps and steps[-1][1].exit_code == 0 and that_mattered([(steps[-1][0].command, 0)]):
                raise Halt("unverified", "the model made a change, which the pipeline will put to the test")

    return Hooks(guard=judge, before_call=before_call)


def _overstepped(shepherd: Shepherd, result: Result, bounds: guard.Bounds) -> bool:
    """Whether a repair has changed something that is guarded, in which case a person takes over.

    A script can change what no reading of its command line foresees. That is taken back, and a person is told.
    """
    cycle = shepherd.cycle
    tools = (
        step.command for step in standing_steps(Journal(cycle.workspace, Hooks(), result.id), cycle.workspace.workdir)
    )
    done = {*tools, *(step.command for step, _ in steps_of(cycle, result))}
    approved = [Path(name) for action in done for name in shepherd.watch.foreseen.get(action, ())]
    snapshot = journal.last_snapshot(cycle.db, run_id=result.id)
    if not snapshot or not result.changed_files:
        return False
    root = shepherd.settings.paths.snapshots
    changed = [name for name in result.changed_files if not any(map(Path(name).is_relative_to, approved))]
    harmed = [name for name in changed if guard.was_harmed(name, bounds)]
    if not harmed:
        return False
    restored = history.restore(root, snapshot["name"])
    journal.mark_snapshot(cycle.db, result.id, snapshot["name"], "undone")
    abandon(cycle)
    left = ", ".join((*restored.conflicts, *restored.lost))
    lost = f"The repair was taken back{f', but for {left}' if left else ''}."
    shepherd.hand_over(f"a repair changed {one_line(', '.join(harmed))} without approval", lost)
    return True


def _fix_of(shepherd: Shepherd, task: Task, result: Result) -> list[Step]:
    """The steps that changed something. A new PATH is such a change, and is kept for the pipeline."""
    cycle = shepherd.cycle
    steps = [(step.command, output.exit_code) for step, output in steps_of(cycle, result)]
    mattered = set(that_mattered(steps)) if any(code == 0 for _, code in steps) else set()
    if setting := {command for command, code in steps if code == 0 and _SETS_PATH.search(command)}:
        hooks = Hooks(on_commit=cycle.fence)
        actions = Actions(cycle.workspace, task, hooks, Journal(cycle.workspace, hooks, result.id))
        shown = actions.run('printf %s "$PATH"', "remedy", "carry the PATH over to the pipeline")
        actions.changes.seal()
        if (
            isinstance(shown, Output)
            and shown.exit_code == 0
            and shown.text.strip() != shepherd.pipeline.env.get("PATH")
        ):
            shepherd.ledger.path = shown.text.strip()
            mattered |= setting
    done = standing_steps(Journal(cycle.workspace, Hooks(), result.id), cycle.workspace.workdir)
    return [step for step in done if step.is_tool or step.command in mattered]


def _fell_short(shepherd: Shepherd, remedy: Remedy, result: Result) -> None:
    cycle, watch = shepherd.cycle, shepherd.watch
    watch.outages += 1
    if had_no_model(result) and watch.outages < shepherd.settings.agents.max_failed_repairs:
        delay = back_off(cycle.agent, watch.outages)
        watch.retry_at = shepherd.now + delay
        cycle.wake_in(delay)
        return
    details = f"{telling.details(shepherd, remedy)}\n{result.answer or result.reason}"
    shepherd.hand_over(f"{headline(remedy.failure)}, and no repair was found", details)
