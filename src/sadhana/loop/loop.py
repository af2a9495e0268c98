"""The loop: think, act, check, until there is an outcome. Every job that uses a model's hands runs this one."""

import time
from collections.abc import Iterator
from functools import partial
from typing import NoReturn

from sadhana.core.clock import format_duration
from sadhana.core.errors import CancelledError, ContextOverflowError
from sadhana.core.events import Brief, Delta, Event, Nudge, Prompt, Refusal, Reply
from sadhana.core.messages import Request
from sadhana.core.text import plural
from sadhana.loop import attempts, protection, repetition
from sadhana.loop.actions import RUN_BASH
from sadhana.loop.checks import check_claim
from sadhana.loop.prompt import brief, preamble
from sadhana.loop.strategy import Strategy, strategy_for, with_own_examples
from sadhana.loop.task import Halt
from sadhana.loop.verdicts import finish_if_done, finish_if_recovered, is_check_needless, patience_for_a_claim
from sadhana.loop.view import CHARACTERS_PER_TOKEN, View, estimate_tokens
from sadhana.loop.waiting import Wait
from sadhana.loop.work import Work
from sadhana.models.base import Model
from sadhana.models.faults import NoVisionError
from sadhana.models.images import without_images

__all__ = ["ask", "finish_if_done", "run_loop"]

MAX_CALLS_OF_A_REPLY = 30


def run_loop(work: Work, model: Model, steps: int) -> NoReturn:
    """Let the model work for this many calls. Every ending is a `Halt`, from here, a tool or a hook."""
    task, journal, strategy = work.task, work.journal, strategy_for(model.profile)
    view = View(journal.events, strategy.task_last, only_changes=not task.kept_by_agent)
    may_start_over = strategy.starts_over and work.has_until and task.shell
    if view.messages()[-1].role == "assistant":  # A server would refuse such a history, or continue that very turn.
        journal.record(Nudge("Go on with the task, or say how it stands."))
    errors, shown = 0, ""
    for _ in _turns(steps, task.seconds):
        for text in work.hooks.steering():
            journal.record(Prompt(text, steering=True))
        if may_start_over and repetition.is_spent(journal.of_task()):
            start_over(work, model)
        reply = think(work, model, view)
        answer = reply.text
        work.actions.output_limit = min(model.profile.context // 4, 16_000)
        if reply.unreadable:
            journal.record(Nudge(f"Your last reply could not be used: {reply.unreadable} Try again."))
            trouble = "the model's replies could not be read"
        elif reply.calls:
            shown, trouble = "", "" if act(work, reply, strategy) else "the model's commands were refused"
        elif reply.question and not shown:  # It shows a command that it may have meant to run, so it is asked, once.
            shown = reply.text
            journal.record(Nudge(reply.question))
            continue
        else:
            answer, shown = _whole_answer(shown, reply.text), ""
            settle_claim(work, answer)
            trouble = "the model says that it has finished, but the check fails"
        errors = errors + 1 if trouble else 0
        if errors >= task.max_errors:
            raise Halt("stopped", f"{trouble} ({plural(errors, 'time')} in a row)", answer, cause="wasted_turns")
    if work.actions.progress.owes_a_check:  # What an earlier command left running may have done its work by now.
        finish_if_done(work)
    raise Halt("stopped", f"the limit of {plural(task.max_steps, 'model call')} was reached", cause="step_limit")


def start_over(work: Work, model: Model) -> None:
    """Take back what the attempt changed, where that is safe, and brief the model anew."""
    undone = attempts.take_back(work)
    finish_if_done(work)
    attempts.begin(work, "model", "The model starts over.", model.id)
    work.journal.record(Brief(brief(work, model.profile), rewound=bool(undone.files)))


def think(work: Work, model: Model, view: View) -> Reply:
    """One model call, with the history compacted first if it nears the window, and again if the server objects."""
    hooks, profile = work.hooks, model.profile
    strategy = with_own_examples(strategy_for(profile), work.workspace.settings.paths)
    opening, temperature = preamble(work.task, strategy), work.task.temperature
    if temperature is None and strategy.starts_over and repetition.attempts(work.journal.of_task()) > 1:
        temperature = repetition.RETRY_TEMPERATURE
    shipped = 0 if work.task.role or strategy.own_examples else len(opening)
    specs = work.actions.specs(strategy.all_tools)
    fixed = estimate_tokens(opening) + sum(len(str(spec)) for spec in specs) // CHARACTERS_PER_TOKEN
    room = profile.context - profile.max_output - fixed
    messages = view.messages()
    if view.tokens() > room * 0.9 and (compaction := view.compaction(room // 3)):
        work.journal.record(compaction)
        messages = view.messages()
    while True:
        if hooks.cancelled():
            raise CancelledError
        request = Request(
            (*opening, *messages), specs, must_call=work.has_until, temperature=temperature, fixed=shipped
        )
        try:
            return ask(work, model, request, fixed + view.tokens())
        except NoVisionError:
            if work.task.images:  # Otherwise the image has had its error, and the user goes on without it.
                raise
            messages = without_images(model.id, messages, partial(_pass_on, work))
        except ContextOverflowError:
            if compaction := view.compaction(view.tokens() // 3):
                work.journal.record(compaction)
            elif model.profile == profile:  # Otherwise the server has named its window, and a shorter reply may fit.
                raise
            messages, profile = view.messages(), model.profile


def ask(
    work: Work, model: Model, request: Request, estimate: int, silence: float | None = None, watch: bool = True
) -> Reply:
    """Call the model within the budget. The reply is returned as it came, since the journal's copy is masked.

    The call is given up after `silence` seconds without a word. A model that has a successor gets that limit anyway,
    unless it is the built-in one, which is slow but never absent.
    """
    hooks, reply = work.hooks, None
    if work.has_next_model and model.provider != "embedded":
        silence = work.workspace.settings.task.escalate_after
    wait = Wait(work, silence, watch)

    def pass_on(event: Event) -> None:
        if isinstance(event, Delta):
            wait.heard()
        _pass_on(work, event)

    hooks.before_call(estimate)
    try:
        with wait.explained(model.id):
            reply = model.complete(request, pass_on, wait.is_over)
    finally:
        hooks.after_call(reply)
    work.journal.record(reply)
    return reply


def act(work: Work, reply: Reply, strategy: Strategy) -> bool:
    """Carry out the reply's calls, with the check after each that needs it. Returns whether any of them ran."""
    actions, ran = work.actions, False
    paces_itself = strategy.paces_itself and not work.task.kept_service
    finish_if_recovered(work)
    for written in reply.calls[:MAX_CALLS_OF_A_REPLY]:
        if work.hooks.cancelled():
            raise CancelledError
        if isinstance(call := actions.as_command(written), Refusal):
            continue
        command = str(call.arguments.get("command", "")) if paces_itself and call.name == RUN_BASH.name else ""
        waits = bool(command) and repetition.is_waiting(command, actions.shell.cwd)
        if not waits and repetition.is_stuck_on(call, work.journal.events, strategy.repeats):
            work.journal.record(Refusal(str(call.arguments["command"]), repetition.REPEATED, call.id, repeated=True))
        elif not isinstance(actions.call(call), Refusal):
            ran = True
            actions.progress.owes_a_check = bool(command) and not waits and is_check_needless(work, command)
            if not actions.progress.owes_a_check:
                finish_if_done(work)
    return ran


def settle_claim(work: Work, answer: str) -> None:
    """Decide what follows a model's claim to be done.

    The task ends, or the model is sent back to work.
    """
    failure = finish_if_done(work, answer, patience_for_a_claim(work))
    check = failure or check_claim(work.workspace, work.task, work.hooks, work.journal)
    if check is None:
        if protection.violations(work.workspace, work.task, work.journal):
            raise Halt(
                "stopped", protection.explain(work.workspace, work.task, work.journal), answer, cause="protected"
            )
        raise Halt(
            "unverified", "the model says that it has finished, and nothing has checked that", answer, cause="claimed"
        )
    if check.passed:
        raise Halt("verified", "the check passes", answer, cause="passed")
    work.journal.record(Nudge("The task is not finished until the check passes. Go on."))


def _pass_on(work: Work, event: Event) -> None:
    if isinstance(event, Delta):
        work.hooks.emit(event)
    else:
        work.journal.record(event)


def _whole_answer(shown: str, said: str) -> str:
    """A reply of one word only confirms that the reply before it, which showed a command, was the answer."""
    return shown if shown and len(said.split()) == 1 else f"{shown}\n\n{said}".strip()


def _turns(steps: int, seconds: float | None) -> Iterator[int]:
    start = time.monotonic()
    for turn in range(steps):
        if seconds and time.monotonic() - start > seconds:
            raise Halt("stopped", f"the time limit of {format_duration(seconds)} was reached", cause="time_limit")
        yield turn
