"""The route to the embedded model, which is loaded on need and unloaded when idle."""

import os
import threading
from contextlib import ExitStack, closing
from pathlib import Path

from sadhana.core.errors import CancelledError
from sadhana.core.events import Emit, Notice
from sadhana.core.messages import Json, Request
from sadhana.core.settings import Settings
from sadhana.models.base import POLL_SECONDS, Cancelled, Completion
from sadhana.models.embedded.child import Child
from sadhana.models.embedded.files import find_weights, obtain_weights
from sadhana.models.openai import OpenAIRoute
from sadhana.models.profiles import Profile

DEFAULT_MAX_THREADS = 4
SMALL_BYTES = 1_900_000_000


def thread_count(wanted: int) -> int:
    """By default at most four, and no more than the cores that this process may use: a login node is shared."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(wanted or DEFAULT_MAX_THREADS, cores)


class EmbeddedRoute:
    """It serves one request at a time, as its server does."""

    def __init__(self, name: str, settings: Settings) -> None:
        self._name = name
        self._settings = settings
        self._turn = threading.Lock()
        self._loaded: tuple[Child, OpenAIRoute] | None = None
        self._idle: threading.Timer | None = None

    def describe(self) -> Json:
        weights = find_weights(self._name, self._settings.paths)
        return {"small": weights.stat().st_size < SMALL_BYTES} if weights else {}

    def send(self, request: Request, profile: Profile, emit: Emit, cancelled: Cancelled) -> Completion:
        while not self._turn.acquire(timeout=POLL_SECONDS):
            if cancelled():
                raise CancelledError("Interrupted.")
        try:
            if not (self._loaded and self._loaded[0].alive):
                self.close()
                weights = obtain_weights(self._name, self._settings, lambda question: True, emit, cancelled)
                emit(Notice(f"Loading {Path(self._name).name}."))
                self._loaded = self._load(weights, profile, cancelled)
            return self._loaded[1].send(request, profile, emit, cancelled)
        finally:
            self._restart_idle_timer()
            self._turn.release()

    def close(self) -> None:
        if self._idle:
            self._idle.cancel()
        loaded, self._loaded = self._loaded, None
        if loaded:
            loaded[0].close()

    def _load(self, weights: Path, profile: Profile, cancelled: Cancelled) -> tuple[Child, OpenAIRoute]:
        key = os.urandom(24).hex()  # Every user of the machine can reach a loopback port.
        threads = thread_count(self._settings.embedded.threads)
        # OpenMP's threads spin a hundred times as long by default, which takes a busy machine's cores for no gain.
        tuned = {"GOMP_SPINCOUNT": "3000", **self._settings.env}
        child = Child("serve.Serving", tuned, path=weights, key=key, context=profile.context, threads=threads)
        with ExitStack() as on_failure:
            on_failure.enter_context(closing(child))
            env = {"OPENAI_BASE_URL": f"{child.result(cancelled)}/v1", "OPENAI_API_KEY": key}
            on_failure.pop_all()
        return child, OpenAIRoute(self._name, env, self._settings.paths)

    def _restart_idle_timer(self) -> None:
        if self._idle:
            self._idle.cancel()
        self._idle = threading.Timer(self._settings.embedded.idle, self._unload)
        self._idle.daemon = True
        self._idle.start()

    def _unload(self) -> None:
        with self._turn:
            if self._idle is threading.current_thread():  # Otherwise a request came in the meantime.
                self.close()
