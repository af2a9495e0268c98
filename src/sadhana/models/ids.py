"""Model ids, which are LiteLLM's, and the variables that hold each provider's key."""

import os
import re
from pathlib import Path

from sadhana.core.errors import UsageError
from sadhana.core.paths import Paths

NO_MODEL = "none"
STARTER = "HuggingFaceTB/SmolLM3-3B"
EARLIER_STARTER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
OWN_ROUTES = ("ollama", "embedded", "openai", "claude-cli")
SELF_HOSTED = ("ollama", "embedded", "hosted_vllm", "lm_studio", "llamafile")

# Any one variable of a provider will do. Bedrock, Vertex and Azure can also sign in with none.
KEY_VARIABLES = {
    "openai": ("OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "groq": ("GROQ_API_KEY",),
    "deepseek": ("DEEPSEEK_API_KEY",),
    "mistral": ("MISTRAL_API_KEY",),
    "xai": ("XAI_API_KEY",),
    "together_ai": ("TOGETHERAI_API_KEY", "TOGETHER_API_KEY", "TOGETHER_AI_API_KEY"),
    "fireworks_ai": ("FIREWORKS_AI_API_KEY", "FIREWORKS_API_KEY"),
    "openrouter": ("OPENROUTER_API_KEY",),
    "azure": ("AZURE_API_KEY", "AZURE_OPENAI_API_KEY", "AZURE_AD_TOKEN"),
    "bedrock": ("AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID", "AWS_PROFILE"),
    "vertex_ai": ("GOOGLE_APPLICATION_CREDENTIALS", "VERTEXAI_CREDENTIALS", "VERTEXAI_PROJECT"),
}
CLOUD_SIGN_IN = ("azure", "bedrock", "vertex_ai")


def split_id(model_id: str) -> tuple[str, str]:
    """The provider and its name for the model. A bare name is Ollama's, and so is `hf.co/user/model`."""
    prefix, slash, name = model_id.strip().partition("/")
    provider = prefix.lower()
    if provider == "embedded" and not name:
        return provider, STARTER
    if not slash or "." in provider or ":" in provider:
        provider, name = "ollama", model_id.strip()
    if not (provider and re.fullmatch(r"[^\x00-\x1f\x7f]{1,1000}", name)):
        raise UsageError(f"{model_id[:100]!r} is not a model id. Write PROVIDER/NAME; `sadhana models` lists them.")
    return ("ollama" if provider == "ollama_chat" else provider), name


def resolve_id(model_id: str, paths: Paths) -> tuple[str, str]:
    """As `split_id`, but a bare `embedded` is the earlier built-in model while only that one is on disk.

    An upgrade then starts no download of gigabytes, least of all in the middle of a repair.
    """
    if model_id.strip().lower() in ("embedded", "embedded/"):
        on_disk = (name for name in (STARTER, EARLIER_STARTER) if os.path.isdir(weights_folder(name, paths)))
        return "embedded", next(on_disk, STARTER)
    return split_id(model_id)


def weights_folder(name: str, paths: Paths) -> Path:
    """Where a model from the Hub is kept."""
    return paths.models / name.replace("/", "+")


def weights_file(name: str) -> Path | None:
    """The file that an embedded model's name stands for, if any. `embedded/data/x.gguf` can mean `/data/x.gguf`."""
    places = (os.path.expanduser(name), f"/{name}")
    return next((Path(os.path.abspath(place)) for place in places if os.path.isfile(place)), None)
