"""`sadhana diagnose`, `incidents` and `incident`."""

import time
from typing import TYPE_CHECKING

import click

from sadhana.cli.common import agent_argument, common_options, open_app, print_json, print_table, say
from sadhana.core.clock import format_duration, now_ms
from sadhana.core.text import one_line, plural, visible

if TYPE_CHECKING:
    from sadhana.core.messages import Json


@click.command("diagnose")
@agent_argument()
@common_options
def diagnose_command(agent: str, as_json: bool) -> None:
    """Say what has changed since an agent's service was healthy.

    It runs the check once, calls no model, and changes nothing.

    \b
    Example:
      sadhana diagnose web
    """
    from sadhana.diagnose.report import report
    from sadhana.service.agents.incidents import diagnose_agent

    check, diagnosis = diagnose_agent(open_app(), agent)
    if as_json:
        print_json(check | diagnosis.to_json())
        return
    if check["passed"] is not None:
        say("The check passes." if check["passed"] else "The check fails.", fg="green" if check["passed"] else "red")
    if not check["passed"]:
        _indented(check["output"])
    if diagnosis.baseline_at is None:
        say("It has not been seen healthy on this host, so nothing can be compared.", dim=True)
    else:
        say(f"Compared with how it was at {_time(diagnosis.baseline_at)}, when it was healthy:", dim=True)
    say(report(diagnosis) or "Nothing was found.")


@click.command("incidents")
@agent_argument(required=False)
@click.option("--limit", type=click.IntRange(1, 1_000_000), default=50, show_default=True, help="Only the newest.")
@common_options
def incidents_command(agent: str | None, limit: int, as_json: bool) -> None:
    """List the incidents of one agent, or of all.

    \b
    Example:
      sadhana incidents web
    """
    from sadhana.service.agents.incidents import list_incidents

    listing = list_incidents(open_app(), agent, limit)
    if as_json:
        print_json(listing)
    elif not listing["incidents"]:
        say("No incidents.")
    else:
        headers = ["ID", "AGENT", "OPENED", "LASTED", "MENDED BY", "SUMMARY"]
        print_table(headers, [_row(one) for one in listing["incidents"]], spare=("LASTED", "OPENED"))


@click.command("incident")
@click.argument("number", metavar="N|last")
@common_options
def incident_command(number: str, as_json: bool) -> None:
    """Tell what failed, what was tried, and what is left to do.

    \b
    Example:
      sadhana incident last
    """
    from sadhana.service.agents.incidents import get_incident

    incident = get_incident(open_app(), number)
    if as_json:
        print_json(incident)
        return
    state = "is open" if incident["closed_at"] is None else f"lasted {_lasted(incident)}"
    where = f" on {incident['host']}" if incident["host"] else ""
    agent = incident["agent_name"] or incident["agent"]
    say(
        f"Incident {incident['id']} of agent {agent}{where} began at {_time(incident['opened_at'])}, and {state}.",
        bold=True,
    )
    if incident["relapse_of"]:
        say(f"The repair of incident {incident['relapse_of']} did not last.", fg="yellow")
    if incident["summary"]:
        say(incident["summary"])
    _section("The failure", incident["failure"])
    for alarm in incident["evidence"]:
        _section(f"From {alarm['source']}, at {_time(alarm['first_at'])}", alarm["text"])
    _section("Found", "\n".join(f"- {one['text']}" for one in incident["changes"]))
    for log in incident["logs"]:
        _section(log["file"], log["text"])
    for attempt in incident["attempts"]:
        _print_attempt(attempt)
    _section("Now", incident["waiting"][:1].upper() + incident["waiting"][1:])
    _section("Changed", ", ".join(incident["changed_files"]))
    _section("To follow up", "\n".join(f"- {text}" for text in incident["follow_ups"]))
    if incident["model_calls"]:
        cost = f"{plural(incident['model_calls'], 'model call')}, {plural(incident['tokens'], 'token')}"
        say(f"\nIt took {cost} and ${incident['cost_usd']:.2f}.", dim=True)


def _print_attempt(attempt: "Json") -> None:
    lines = [attempt["about"], *(f"$ {visible(command)}" for command in attempt["commands"])]
    if attempt["outcome"] == "failed" and attempt.get("output"):
        lines.append(attempt["output"])
    if attempt["taken_back"]:
        lines.append(f"Taken back: {', '.join(attempt['taken_back'])}")
    task = f", task {attempt['task']}" if attempt["task"] else ""  # A shepherd's own remedies run as no task.
    _section(f"{attempt['rung'].capitalize()}{task}: {attempt['outcome']}", "\n".join(lines))


def _section(heading: str, text: str) -> None:
    if text.strip():
        say(f"\n{heading}", bold=True)
        _indented(text)


def _indented(text: str) -> None:
    for line in text.rstrip().splitlines():
        say(f"  {line}")


def _row(incident: "Json") -> list[object]:
    mended_by = incident["mended_by"] or ("(open)" if incident["closed_at"] is None else "-")
    summary = one_line(incident["summary"] or incident["failure"], 200)
    agent = incident["agent_name"] or incident["agent"]
    return [incident["id"], agent, _time(incident["opened_at"]), _lasted(incident), mended_by, summary]


def _lasted(incident: "Json") -> str:
    return format_duration(max((incident["closed_at"] or now_ms()) - incident["opened_at"], 0) / 1000)


def _time(milliseconds: int) -> str:
    return time.strftime("%b %d %H:%M:%S", time.localtime(milliseconds / 1000))
