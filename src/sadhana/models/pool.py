"""The models of one process, each made once, and the embedded servers behind them."""

import threading
from collections.abc import Mapping
from contextlib import ExitStack, closing

from sadhana.core.settings import Settings
from sadhana.models.base import Model, Route
from sadhana.models.choose import is_paid
from sadhana.models.client import Client
from sadhana.models.ids import split_id
from sadhana.models.keys import with_keys
from sadhana.models.profiles import profile_fields
from sadhana.models.routes import make_route


class ModelPool:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._models: dict[object, Model] = {}
        self._embedded: dict[str, Route] = {}
        self._resources = ExitStack()

    def get(self, model_id: str, settings: Settings) -> Model:
        """Nothing is loaded or contacted here. Other addresses, keys or profiles give another model."""
        env = with_keys(settings)
        key = (model_id, frozenset(env.items()), repr(settings.profiles))
        with self._lock:
            if key not in self._models:
                route = self._route(model_id, settings, env)
                self._models[key] = Client(
                    model_id, route, profile_fields(model_id, settings), is_paid(model_id, settings)
                )
            return self._models[key]

    def close(self) -> None:
        self._resources.close()

    def _route(self, model_id: str, settings: Settings, env: Mapping[str, str]) -> Route:
        provider, name = split_id(model_id)
        if provider != "embedded":
            return make_route(provider, name, settings, env)
        if name not in self._embedded:  # However many agents use it, it is in memory once.
            from sadhana.models.embedded.route import EmbeddedRoute

            self._embedded[name] = self._resources.enter_context(closing(EmbeddedRoute(name, settings)))
        return self._embedded[name]
