"""After a failure: wait until nothing can write, apply the remedies, and launch the next attempt."""

import shlex
from dataclasses import replace

from sadhana.agents import incidents
from sadhana.agents.repair import abandon
from sadhana.core.clock import format_duration
from sadhana.core.events import Command
from sadhana.core.text import one_line, plural
from sadhana.shepherd import attempts, waits
from sadhana.shepherd.attempts import Attempt
from sadhana.shepherd.findings import CannotResumeError, Launch, Report, Writer
from sadhana.shepherd.jobs import index_list
from sadhana.shepherd.mend import mend, quote
from sadhana.shepherd.remedies import Remedy, headline, merged, prescribe
from sadhana.shepherd.shift import Shift
from sadhana.shepherd.site import name_writers

DOUBT_ALERT_SECONDS = 600


def recover(shift: Shift, attempt: Attempt, report: Report) -> None:
    cycle, watch = shift.cycle, shift.watch
    remedies = [_with_one_retry(shift, one) for one in prescribe(report.failures, shift.settings.shepherd, shift.site)]
    if remedies and remedies[0].action == "leave":
        cycle.end("failed", "cancelled: someone stopped the pipeline, so it stays stopped", quote(remedies[0].failure))
        return
    if not watch.mended and attempt.number > cycle.agent.config["max_restarts"]:
        reason = (
            f"{headline(remedies[0].failure)}, and the limit of {plural(attempt.number - 1, 'restart')} was reached"
        )
        cycle.end("failed", reason, f"{quote(remedies[0].failure)}\n{remedies[0].advice}")
        return
    if writers := attempts.writers(attempt.system, attempt.run, attempt, shift.site):
        wait_for(shift, writers)
    elif watch.mended or _is_ready(shift, attempt, remedies):
        _decide(shift, attempt, report, remedies)


def wait_for(shift: Shift, writers: list[Writer]) -> None:
    names, certain = name_writers(writers), all(writer.certain for writer in writers)
    shift.poll(f"waiting, so as not to start a second writer: {names}")
    if not certain:
        shift.cycle.note(health="unknown")
    if shift.waited >= shift.stall_after or (not certain and shift.waited >= DOUBT_ALERT_SECONDS):
        details = f"It starts nothing while this may be writing: {names}."
        shift.cycle.alert_once("writers", f"has been waiting for {format_duration(shift.waited)}", details)


def relaunch(shift: Shift, how: Launch) -> None:
    """The launch looks for writers once more, under a lock. If it finds one, the next cycle tries again."""
    if writers := attempts.launch(shift.pipeline, shift.watch.number + 1, how):
        wait_for(shift, writers)
    else:
        shift.cycle.wake_in(0)


def _with_one_retry(shift: Shift, remedy: Remedy) -> Remedy:
    failure = remedy.failure
    if (
        failure.may_pass
        and failure.cause in ("unknown", "rule_error", "missing_output")
        and failure.task not in shift.ledger.retried
    ):
        return replace(remedy, action="retry", deed="tried once more")
    return remedy


def _is_ready(shift: Shift, attempt: Attempt, remedies: list[Remedy]) -> bool:
    """Whether each failure's remedy has been applied, or has come about."""
    cycle = shift.cycle
    first = {remedy.action: remedy for remedy in reversed(remedies)}
    for action in ("ask", "await_input", "await_room", "repair"):
        if remedy := first.get(action):
            if action != "ask":
                incidents.failing(
                    cycle, f"{quote(remedy.failure)}\n{remedy.advice}", f"is failing: {headline(remedy.failure)}"
                )
            break
    if remedy := first.get("ask"):
        shift.hand_over(headline(remedy.failure), f"{quote(remedy.failure)}\n{remedy.advice}")
        return False
    if remedy := first.get("await_output"):
        files = one_line(", ".join(map(str, remedy.failure.files)), 200)
        if shift.waited < min(waits.LATE_OUTPUT_SECONDS, shift.stall_after):
            shift.poll(f"waiting to see if an output is only late: {files}")
        else:
            shift.hand_over(f"{headline(remedy.failure)}: {files}", f"{quote(remedy.failure)}\n{remedy.advice}")
        return False
    if (remedy := first.get("await_input")) and not waits.have_arrived(shift, list(remedy.failure.files)):
        shift.poll(f"waiting for a missing input: {one_line(', '.join(map(str, remedy.failure.files)), 200)}")
        return False
    if (remedy := first.get("await_room")) and not waits.has_room(shift, remedy.failure):
        shift.poll("waiting for room on the disk")
        return False
    if "retry" in first and (left := waits.back_off_seconds(shift) - shift.waited) > 0:
        cycle.explain("about to try again")
        cycle.wake_in(left)
        return False
    if remedy := first.get("repair"):
        shift.watch.mended = mend(shift, attempt, remedy)
        shift.save()
        return shift.watch.mended
    return True


def _decide(shift: Shift, attempt: Attempt, report: Report, remedies: list[Remedy]) -> None:
    cycle, ledger = shift.cycle, shift.ledger
    limits = merged(ledger.limits, remedies)
    try:
        how = attempt.system.resume(attempt.original, attempt.run, report, limits, shift.site)
    except CannotResumeError as error:
        shift.watch.mended = False
        shift.hand_over("the pipeline cannot be restarted safely", str(error))
        return
    abandon(cycle)
    done = [remedy for remedy in remedies if remedy.action not in ("leave", "ask", "repair", "await_output")]
    deeds = _deeds(done)
    ledger.limits = limits
    ledger.fixed += deeds
    ledger.retried += [remedy.failure.task for remedy in done if remedy.failure.may_pass]
    ledger.cancelled += [r.failure.index for r in remedies if r.action == "leave" and r.failure.index is not None]
    shift.watch.due = how
    line = " && ".join(map(shlex.join, (*how.before, how.command)))
    cycle.note(last_action=cycle.kit.mask(line)[:2000], acted_at=cycle.now())
    shift.save(Command(line, one_line("; ".join(deeds), 300) or "restart", source="remedy"))
    relaunch(shift, how)


def _deeds(remedies: list[Remedy]) -> list[str]:
    """One line for each thing that was done, however many array tasks it was done for."""
    groups: dict[tuple[str, str], list[int]] = {}
    for remedy in remedies:
        indices = groups.setdefault((headline(replace(remedy.failure, index=None)), remedy.deed), [])
        indices += [] if remedy.failure.index is None else [remedy.failure.index]
    return [
        f"{what.replace('the run', f'index {index_list(indices)}') if indices else what}: {deed}"
        for (what, deed), indices in groups.items()
    ]
