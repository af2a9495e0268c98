"""The environment that an agent was started from. Its secrets stay in a private file, out of the store."""

import hashlib
import json
from collections.abc import Mapping

from sadhana.core.config import load_settings
from sadhana.core.paths import write_private
from sadhana.core.redact import is_secret, without_provider_keys
from sadhana.core.settings import Settings
from sadhana.service.app import App
from sadhana.store import agents

_OF_THE_MOMENT = ("_", "PWD", "OLDPWD", "SHLVL", "SADHANA_TREE")


def save_environment(app: App) -> str:
    """Store the application's environment once, however many agents share it, and return its name."""
    env = {name: value for name, value in sorted(app.settings.env.items()) if name not in _OF_THE_MOMENT}
    secrets = _secrets(env)
    digest = hashlib.sha256(json.dumps(env).encode()).hexdigest()[:32]
    if not (file := app.settings.paths.data / "secrets" / f"{digest}.json").exists():
        write_private(file, json.dumps(secrets))
    agents.add_environment(app.db, digest, {name: value for name, value in env.items() if name not in secrets})
    return digest


def settings_of(app: App, digest: str) -> Settings:
    """Today's `config.toml` under that environment. On another host, the secrets are this process's own."""
    file = app.settings.paths.data / "secrets" / f"{digest}.json"
    secrets = json.loads(file.read_bytes()) if file.exists() else _secrets(app.settings.env)
    return load_settings(secrets | agents.environment(app.db, digest), app.settings.paths)


def _secrets(env: Mapping[str, str]) -> dict[str, str]:
    harmless = without_provider_keys(env)
    return {name: value for name, value in env.items() if name not in harmless or is_secret(name, value)}
