"""One alert when a failure begins and one when it ends. A failure that keeps coming back counts as one."""

from sadhana.agents.cycle import Cycle
from sadhana.core.clock import format_duration

FLAP_INCIDENTS = 5
FLAP_SECONDS = 3600
FLAP_CYCLES = 10


def is_open(cycle: Cycle) -> bool:
    return "incident" in cycle.scratch


def failing(cycle: Cycle, details: str, headline: str = "is failing") -> None:
    """Open an incident, unless one is open."""
    scratch, now = cycle.scratch, cycle.now()
    if is_open(cycle):
        return
    scratch["incident"] = now
    scratch["incidents"] = [*_recent(cycle), now][-FLAP_INCIDENTS:]
    if scratch.get("flapping"):
        return
    if len(scratch["incidents"]) < FLAP_INCIDENTS:
        cycle.alert("failure", headline, details)
        return
    scratch["flapping"] = True
    quiet = f"No more of these alerts until it has been steady for {format_duration(_window(cycle))}."
    cycle.alert("failure", "keeps failing and recovering", f"{quiet}\n\n{details}")


def healthy(cycle: Cycle, details: str = "", *, alert: bool = True) -> None:
    """Close the open incident, if there is one."""
    scratch = cycle.scratch
    began = scratch.pop("incident", None)
    if scratch.get("flapping"):
        if began is not None:
            scratch["incidents"][-1] = cycle.now()
        if not _recent(cycle):
            del scratch["flapping"]
            cycle.alert("success", "is steady again")
    elif began is not None and alert:
        cycle.alert("success", f"has recovered after {format_duration((cycle.now() - began) / 1000)}", details)


def _window(cycle: Cycle) -> float:
    return max(FLAP_SECONDS, FLAP_CYCLES * cycle.agent.interval_seconds)


def _recent(cycle: Cycle) -> list[int]:
    return [time for time in cycle.scratch.get("incidents", []) if cycle.now() - time < _window(cycle) * 1000]
