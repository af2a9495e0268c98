"""From chitta's `brain_provider` and `brain_model` to a model id."""

from sadhana.core.errors import SadhanaError, UsageError, suggest
from sadhana.core.events import ignore
from sadhana.core.settings import Settings
from sadhana.models.choose import choose_model, is_paid, prepare
from sadhana.models.ids import split_id
from sadhana.service.kit import NO_MODEL

PROVIDERS = ("local", "claude")
_CLAUDE_CLI = "claude-cli"
_CLAUDE_NAMES = ("haiku", "sonnet", "opus", "claude-")


def model_id(settings: Settings, provider: str | None, model: str | None) -> str:
    provider, model = (provider or "").strip().lower(), (model or "").strip()
    if provider and provider not in PROVIDERS:
        raise UsageError(
            f"'brain_provider' must be local or claude.{suggest(provider, PROVIDERS)} "
            "For another provider, leave it out and give 'model' as PROVIDER/NAME."
        )
    if provider == "claude":
        return model if "/" in model else f"{_CLAUDE_CLI}/{model or 'haiku'}"
    chosen = choose_model(settings, model)
    if provider == "local" and chosen.lower() != NO_MODEL and is_paid(chosen, settings):
        raise UsageError(f"{chosen} is not a local model. Give one as 'brain_model', or leave 'brain_provider' out.")
    return chosen


def successor(current: str, model: str) -> str:
    """An agent on the Claude CLI stays there when it is given a bare name such as `opus`."""
    stays = current.startswith(f"{_CLAUDE_CLI}/") and "/" not in model and model.startswith(_CLAUDE_NAMES)
    return f"{_CLAUDE_CLI}/{model}" if stays else model


def unreadiness(settings: Settings, model: str) -> str:
    """Why the model cannot answer now, if it cannot. An embedded one is downloaded when it is first needed."""
    try:
        if model != NO_MODEL and split_id(model)[0] != "embedded":
            prepare(model, settings, confirm=lambda question: False, emit=ignore)
    except SadhanaError as error:
        return f"Its model is not ready, so it can only check and replay lessons. {error}"
    return ""
