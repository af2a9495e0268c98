"""An agent's options as a tool's arguments, and what a client may not do with them.

Whatever comes over MCP may have been written by a model, and nobody is here to approve it.
"""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from sadhana.core.errors import BlockedError
from sadhana.core.inputs import check_text
from sadhana.models.ids import NO_MODEL
from sadhana.service.agents.spec import ALIASES, OPTIONS, AgentSpec, default_in_words, differing, flag_of
from sadhana.wiring.app import App
from sadhana.wiring.workspace import make_workspace

CHECKS = ("until", "keep", "sense")
_GRANTS = [name for name, option in OPTIONS.items() if option.grants]
REFUSED = {
    key: f"'{key}' runs something outside the sandbox or widens an agent's access, so it cannot come over MCP. "
    "The user can give it in a terminal, with `sadhana start` or `sadhana set`."
    for key in (*_GRANTS, *(alias for alias, name in ALIASES.items() if name in _GRANTS))
}
# From the most careful to the least. Over MCP, a change may only go back along these.
_BY_CARE = ("off", "hint", "ask", "auto")


def arguments(*left_out: str) -> dict[str, Any]:
    """The annotation of each option that may come over MCP."""
    annotations: dict[str, Any] = {}
    for name, option in OPTIONS.items():
        if not option.grants and name not in left_out:
            usual = default_in_words(name)
            described = Field(description=f"{option.help} Default: {usual}." if usual else option.help)
            annotations[name] = Annotated[option.kind.annotation | None, described]
    return annotations


def require_allowed(app: App, folder: Path, commands: dict[str, str | None]) -> None:
    """Refuse a command that the policy would not let a model run unasked."""
    judge = make_workspace(app, folder, NO_MODEL).judge
    for name, command in commands.items():
        if command is None or (verdict := judge(check_text(command, f"{name} command"), None)).verdict == "allow":
            continue
        if verdict.verdict == "deny":
            raise BlockedError(f"The policy denies the {name} command, so nothing was done. {verdict.reason}")
        raise BlockedError(
            f"The {name} command needs a person's approval, so nothing was done. {verdict.reason} "
            f"The user can give it in a terminal, or add {verdict.rule!r} to policy.allow in the settings."
        )


def require_no_wider(app: App, old: AgentSpec, new: AgentSpec) -> None:
    """Refuse a change that lets an agent do more than it could, or that brings a check which the policy stops."""
    changed = differing(old, new)
    for name in changed:
        if _widens(app, name, getattr(old, name), getattr(new, name)):
            raise BlockedError(
                f"That change of '{name}' widens what the agent may do, so it cannot come over MCP. "
                f"The user can make it in a terminal: see {flag_of(name)} in `sadhana set --help`."
            )
    require_allowed(app, Path(new.cwd), {name: getattr(new, name) or None for name in CHECKS if name in changed})


def _widens(app: App, name: str, old: Any, new: Any) -> bool:
    match name:
        case "protect":
            return not set(old) <= set(new)
        case "tools":
            return not (new and set(new) <= set(old))
        case "observe_only":
            return not new
        case "remedies" | "lessons":
            return _BY_CARE.index(new) > _BY_CARE.index(old)
        case "max_tokens_per_day":
            return old is not None and (new is None or new > old)
        case "max_usd_per_day":
            usual = app.settings.budget.agent_usd_per_day
            return bool((usual if new is None else new) > (usual if old is None else old))
    # In another folder, the same `restart` would run other files.
    return OPTIONS[name].grants or name == "cwd"
