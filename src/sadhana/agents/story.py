"""An incident's story: what a repair adds to it, and how an alert tells it."""

from collections.abc import Sequence

from sadhana.core.events import Attempt, Brief, Command, Event, Output, Refusal, Result, TakenBack, ToolUse
from sadhana.core.messages import Json
from sadhana.core.text import clip, one_line
from sadhana.diagnose.findings import HOLDS
from sadhana.store.agents import Agent
from sadhana.store.incidents import Incident

MAX_ATTEMPTS = 50
MAX_COMMANDS = 40
MAX_OUTPUT = 500


def add_repair(incident: Incident, result: Result, events: Sequence[Event]) -> None:
    """Add a run's attempts and its cost. A run that is carried on replaces the attempts that it added before."""
    made = _attempts(result, events)
    incident.attempts = [*(one for one in incident.attempts if one["task"] != result.id), *made][-MAX_ATTEMPTS:]
    incident.model_calls += result.model_calls
    incident.tokens += result.tokens
    incident.cost_usd += result.cost_usd
    incident.waiting = result.reason if result.cause in ("left_alone", "approval") else ""
    if result.cause == "passed" and made:
        incident.mended_by, incident.changed_files = made[-1]["rung"], list(result.changed_files[:100])
        incident.follow_ups += result.follow_ups
        incident.summary = result.answer if made[-1]["rung"] == "model" else ""


def summarise(incident: Incident) -> str:
    """What was wrong and how it ended, where no model has said so."""
    if incident.mended_by == "itself":
        how = "It ended by itself."
    elif incident.mended_by and incident.attempts:
        last = incident.attempts[-1]
        by = {"model": f"The model {last['model'] or ''}".strip(), "restart": "A restart"}.get(
            last["rung"], f"A {last['rung']}"
        )
        how = f"{by} mended it: {one_line('; '.join(last['commands']), 300)}"
    else:
        how = incident.waiting[:1].upper() + incident.waiting[1:]
    was_held = any(one["kind"] in HOLDS and one["text"] == incident.cause for one in incident.changes)
    if was_held and incident.mended_by not in (None, "itself"):
        return f"It was left alone at first ({incident.cause.rstrip('.')}). {how}"
    return f"{incident.cause} {how}".strip()


def opening(incident: Incident) -> str:
    """The failure and what was found."""
    found = [f"- {one_line(one['text'], 300)}" for one in incident.changes if one["kind"] not in ("control", "chore")]
    logs = [f"{log['file']}: {one_line(log['text'].rpartition(chr(10))[2], 300)}" for log in incident.logs[:2]]
    parts = [clip(incident.failure.strip(), 500), "\n".join(["Found:", *found[:5], *logs]) if found or logs else ""]
    return "\n\n".join(filter(None, parts))


def tried(incident: Incident) -> str:
    """The newest attempts, with their commands."""
    lines = [
        f"- {one['rung']}{' ' + one['model'] if one['model'] else ''}, {one['outcome']}: "
        + (one_line("; ".join(one["commands"]), 200) or "no command")
        for one in incident.attempts[-5:]
    ]
    return "\n".join(["Tried:", *lines]) if lines else ""


def closing(incident: Incident) -> str:
    """How it ended, what was changed, and what is left to do."""
    changed = f"Changed: {one_line(', '.join(incident.changed_files), 300)}" if incident.changed_files else ""
    follow_ups = (
        "\n".join(["To follow up:", *(f"- {text}" for text in incident.follow_ups)]) if incident.follow_ups else ""
    )
    earlier = tried(incident) if len(incident.attempts) > 1 or incident.mended_by == "model" else ""
    return "\n\n".join(filter(None, (incident.summary, follow_ups, earlier, changed, more(incident))))


def next_steps(incident: Incident, agent: Agent) -> str:
    """What a person might try, when Sadhana has nothing left to."""
    kinds = {one["kind"] for one in incident.changes}
    steps = [f"`sadhana diagnose {agent.id}` looks again"]
    if not (agent.options.restart or "control" in kinds):
        steps.append(f"`sadhana set {agent.id} --restart CMD` says how the service is started")
    if agent.model == "none":
        steps.append(f"`sadhana set {agent.id} --model ID` lets a model try")
    elif not agent.options.escalate:
        steps.append(f"`sadhana set {agent.id} --escalate ID` adds a stronger model")
    return f"Next: {'; '.join(steps)}."


def more(incident: Incident) -> str:
    return f"`sadhana incident {incident.id}` tells all of it."


def _attempts(result: Result, events: Sequence[Event]) -> list[Json]:
    made: list[Json] = []
    kinds = {type(event) for event in events}
    if Brief in kinds and Attempt not in kinds:
        events = [Attempt("model", "The model works on it."), *events]  # Release 1.0.0 began it, and marked none.
    for event in events:
        if isinstance(event, Attempt):
            facts = {"rung": event.rung, "model": event.model or None, "about": event.text, "task": result.id}
            made.append({**facts, "commands": [], "output": "", "outcome": "failed", "taken_back": []})
        elif made and isinstance(event, Command | ToolUse) and len(made[-1]["commands"]) < MAX_COMMANDS:
            made[-1]["commands"].append(clip(event.command, 2000) if isinstance(event, Command) else event.name)
        elif made and isinstance(event, Output):
            made[-1]["output"] = clip(event.text.strip(), MAX_OUTPUT)
        elif made and isinstance(event, Refusal) and not made[-1]["commands"]:
            made[-1]["output"] = clip(f"Proposed: {one_line(event.command, 200)}\n{event.reason}", MAX_OUTPUT)
        elif made and isinstance(event, TakenBack):
            made[-1]["taken_back"] = list(event.files[:50])
    last = next((event for event in reversed(events) if isinstance(event, Attempt | TakenBack)), None)
    if isinstance(last, Attempt):
        outcomes = {"passed": "mended", "mended_itself": "unneeded", "approval": "waiting"}
        made[-1]["outcome"] = outcomes.get(result.cause, "failed")
    return made
