"""Hold back an agent that lacks a secret, as it does when its store was restored without the folder `secrets`."""

from typing import TYPE_CHECKING

from sadhana.store.agents import Agent
from sadhana.store.vault import missing_in

if TYPE_CHECKING:
    from sadhana.agents.cycle import Cycle

_REASON = "a secret in one of its commands is missing; see `sadhana secrets`"
_WAY_OUT = "Backups hold no secrets. `sadhana secrets` shows what is missing, and how to give it back."


def missing_secrets(agent: Agent) -> list[tuple[str, str, str]]:
    """The name of each, with the option and the text that it stands in. A goal needs none: no model sees them."""
    found = []
    for option, value in {**agent.config, **vars(agent.options)}.items():
        for text in value if isinstance(value, list | tuple) else (value,):
            if isinstance(text, str):
                found += [(name, option, text) for name in missing_in(text)]
    return found


def pause_if_missing(cycle: "Cycle") -> bool:
    """Pause the agent if a command lacks a secret, and say whether it did.

    Such a check would fail on a healthy service, and start a repair. A missing address only gets a warning.
    """
    options = {option for _, option, _ in missing_secrets(cycle.agent)}
    if options - {"notify", "ping"}:
        cycle.note(health="unknown")
        cycle.end("paused", _REASON, _WAY_OUT, cause="missing_secret")
        return True
    if options:
        what = "alerts" if "notify" in options else "pings"
        cycle.alert_once("secrets", f"cannot send {what}, since the secret in their address is missing", _WAY_OUT)
    return False
