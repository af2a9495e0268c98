"""Hand a pipeline's failures and fixes to `lessons/`, and keep its answers in the ledger."""

import shlex
from collections.abc import Sequence

from sadhana.core.events import Notice
from sadhana.core.text import one_line
from sadhana.diagnose.findings import Diagnosis, LogExcerpt
from sadhana.lessons.hints import hints
from sadhana.lessons.needed import Step
from sadhana.lessons.situation import Situation
from sadhana.lessons.teaching import UnlearnableError
from sadhana.lessons.trials import Trial, best_plan, conclude, trial_of, with_draft
from sadhana.loop.targets import home_of
from sadhana.memory.fingerprint import fingerprint
from sadhana.shepherd.agent import Shepherd
from sadhana.shepherd.findings import Failure, Report
from sadhana.snapshots import history
from sadhana.snapshots.records import Record, using
from sadhana.snapshots.trash import Origin
from sadhana.store import journal, lessons

MAX_COMPARED = 500


def situation_of(shepherd: Shepherd, failure: Failure) -> Situation:
    """A pipeline's failure in the form that `lessons/` reads.

    The lines that tell the cause are the output. A scheduler's words, and what is said of files, are a log.
    """
    workspace, agent = shepherd.cycle.workspace, shepherd.cycle.agent
    said = [line.text for line in failure.evidence if line.line]
    about_files = workspace.mask("\n".join(f"{line.file}: {line.text}" for line in failure.evidence if not line.line))
    return Situation(
        "pipeline",
        shepherd.pipeline.folder.resolve(),
        agent.realm,
        goal="",
        check=_check(shepherd),
        exit_code=None,
        output=workspace.mask("\n".join(said)),
        fingerprint=fingerprint("\n".join((failure.step, failure.cause, *said[:1])), None),
        diagnosis=Diagnosis(logs=(LogExcerpt("evidence", about_files),)),
        agent=agent.name or "",
        home=home_of(workspace),
        step=f"{failure.step} {failure.cause}",
        guarded=workspace.settings.memory.guard_lessons,
    )


def choose(shepherd: Shepherd, failure: Failure) -> None:
    """Put the best lesson that has not been tried into the watch, if one may be replayed."""
    cycle, watch, ledger = shepherd.cycle, shepherd.watch, shepherd.ledger
    mode, has_model = cycle.agent.options.lessons, cycle.workspace.model is not None
    if planned := best_plan(cycle.db, situation_of(shepherd, failure), mode, ledger.replayed, has_model):
        lesson = planned.match.lesson
        ledger.replayed.append(lesson.id)
        watch.replaying = lesson.id
        watch.replay_commands, watch.replay_question = planned.as_put(always_ask=mode == "ask")
        shepherd.save(Notice(f"Replaying lesson {lesson.id}, which has fixed this failure before."))


def commands_to_replay(shepherd: Shepherd) -> Sequence[str]:
    """Those of the lesson in the watch. A replay that 1.0.0 began has only its lesson's id there."""
    watch = shepherd.watch
    if watch.replaying and not watch.replay_commands and (lesson := lessons.get(shepherd.cycle.db, watch.replaying)):
        return lesson.commands
    return watch.replay_commands if watch.replaying else ()


def hints_for(shepherd: Shepherd, failure: Failure) -> list[str]:
    if shepherd.cycle.agent.options.lessons == "off":
        return []
    share = shepherd.settings.memory.share_failures
    return hints(shepherd.cycle.db, situation_of(shepherd, failure), share=share, tried=shepherd.ledger.replayed)


def begin_trial(
    shepherd: Shepherd, failure: Failure, steps: Sequence[Step], run_id: int, lesson_id: int | None
) -> None:
    """Note a fix, with the lesson that it will be if it holds."""
    situation = situation_of(shepherd, failure)
    trial = trial_of(situation, steps, failure.task, run_id, lesson_id)
    if lesson_id is None and shepherd.cycle.agent.options.lessons != "off":
        try:
            trial = with_draft(trial, situation, steps)
        except UnlearnableError as error:
            shepherd.save(Notice(str(error)))
    shepherd.ledger.trials.append(trial)


def settle(shepherd: Shepherd, report: Report) -> None:
    """Close the trials of the fixes that this report decides.

    A fix becomes a lesson once the run gets past the step that failed, and loses if that failure comes back.
    """
    failures = report.failures if report.state == "failed" and shepherd.ledger.trials else ()
    failing = [(failure.task, situation_of(shepherd, failure)) for failure in failures[:MAX_COMPARED]]
    for trial in list(shepherd.ledger.trials):
        is_back = any(trial.has_failed_in(task, situation) for task, situation in failing)
        is_past = trial.task in report.finished if trial.task else bool(report.finished)
        if is_back or is_past or report.state == "succeeded":
            if is_back and trial.lesson:
                _take_back(shepherd, trial)
            _close(shepherd, trial, held=not is_back)


def quoted_fix(commands: Sequence[str]) -> str:
    """A fix as it ends its line in the ledger's list of what was done."""
    return f"`{one_line('; '.join(commands), 200)}`"


def _close(shepherd: Shepherd, trial: Trial, held: bool) -> None:
    cycle, ledger = shepherd.cycle, shepherd.ledger
    ledger.trials.remove(trial)
    if held:  # The same failure may strike a later step of this run.
        ledger.replayed = [number for number in ledger.replayed if number != trial.lesson]
    elif places := [at for at, deed in enumerate(ledger.fixed) if deed.endswith(quoted_fix(trial.commands))]:
        ledger.fixed[places[-1]] += ", which did not help"
        cycle.note(progress=cycle.noted("progress") | {"fixed": list(map(cycle.mask, ledger.fixed))})
    with cycle.db.transaction():
        shepherd.save(conclude(cycle.db, trial, held, realm=cycle.agent.realm, check=_check(shepherd), now=cycle.now()))


def _take_back(shepherd: Shepherd, trial: Trial) -> None:
    """Put back the files of a replay that lost. What the pipeline has written since stays."""
    if not (snapshot := journal.last_snapshot(shepherd.cycle.db, run_id=trial.run)):
        return
    root = shepherd.settings.paths.snapshots
    with using(root):
        record = Record.named(root, snapshot["name"])
        if not record.exists():
            return
        undone = history.take_back(record, 0, Origin("take_back", trial.run, snapshot["name"]))
    journal.mark_snapshot(shepherd.cycle.db, trial.run, snapshot["name"], "undone")
    if files := (*undone.restored, *undone.removed):
        shepherd.save(Notice(f"Taken back: {one_line(', '.join(files), 200)}."))


def _check(shepherd: Shepherd) -> str:
    return shepherd.cycle.workspace.mask(shlex.join(shepherd.pipeline.command))
