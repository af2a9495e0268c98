"""From chitta's `brain_provider` and `brain_model` to a model id."""

import re

from sadhana.core.errors import SadhanaError, UsageError, suggest
from sadhana.core.events import ignore
from sadhana.core.settings import Settings
from sadhana.models.choose import choose_model, is_paid, prepare
from sadhana.models.ids import NO_MODEL, split_id

PROVIDERS = ("local", "claude")
_CLAUDE_CLI = "claude-cli"
# An Ollama model of such a name has a tag, as in `opus:7b`, or is given as `ollama/opus`.
_CLAUDE_NAME = re.compile(r"(?:haiku|sonnet|opus|claude-[\w.-]+)(?:\[\w+\])?", re.IGNORECASE)


def model_id(settings: Settings, provider: str | None, model: str | None) -> str:
    provider, model = (provider or "").strip().lower(), (model or "").strip()
    if provider and provider not in PROVIDERS:
        raise UsageError(
            f"'brain_provider' must be local or claude.{suggest(provider, PROVIDERS)} "
            "For another provider, leave it out and give 'model' as PROVIDER/NAME."
        )
    if provider == "claude":
        return model if "/" in model else f"{_CLAUDE_CLI}/{model or 'haiku'}"
    chosen = choose_model(settings, model if provider else successor(model))
    if provider == "local" and chosen.lower() != NO_MODEL and is_paid(chosen, settings):
        raise UsageError(f"{chosen} is not a local model. Give one as 'brain_model', or leave 'brain_provider' out.")
    return chosen


def successor(model: str) -> str:
    """The id for a model that an agent is to change to. A bare `sonnet` or `claude-...` is the Claude CLI's."""
    name = model.strip()
    return f"{_CLAUDE_CLI}/{name.lower()}" if _CLAUDE_NAME.fullmatch(name) else name


def unreadiness(settings: Settings, model: str) -> str:
    """Why the model cannot answer now, if it cannot. An embedded one is downloaded when it is first needed."""
    try:
        if model != NO_MODEL and split_id(model)[0] != "embedded":
            prepare(model, settings, confirm=lambda question: False, emit=ignore)
    except SadhanaError as error:
        return f"Its model is not ready, so it can only check and replay lessons. {error}"
    return ""
