"""The route to OpenAI and to every server that speaks its format."""

from collections.abc import Mapping

from sadhana.core.errors import ModelError
from sadhana.core.events import Emit
from sadhana.core.messages import Json, Request
from sadhana.core.paths import Paths
from sadhana.models.addresses import OPENAI_URL, openai_url
from sadhana.models.base import Cancelled, Completion
from sadhana.models.encoding import BodyEncoder
from sadhana.models.faults import RejectedError, expecting_shape
from sadhana.models.images import lift_images
from sadhana.models.keys import find_key, require_key
from sadhana.models.openai_format import read_chunks, write_fields, write_message
from sadhana.models.profiles import Profile
from sadhana.models.transport import Server

# A request means the same without these, so one that a server objects to is left out from then on.
_DISPENSABLE = ("stream_options", "max_tokens", "max_completion_tokens", "temperature", "response_format")


def served_models(env: Mapping[str, str]) -> list[str]:
    """The names that the server lists, or none if it is down or has no list."""
    try:
        with expecting_shape():
            return [entry["id"] for entry in _server(env).fetch("/models").get("data") or () if entry.get("id")]
    except ModelError:
        return []


def _server(env: Mapping[str, str]) -> Server:
    advice = "Start it, or point OPENAI_BASE_URL at one that runs."
    return Server("The model server", openai_url(env), env, find_key("openai", env), advice)


class OpenAIRoute:
    def __init__(self, name: str, env: Mapping[str, str], paths: Paths) -> None:
        if openai_url(env) == OPENAI_URL:
            require_key("openai", env, paths)
        self._name = name
        self._encoder = BodyEncoder()
        self._refused: set[str] = set()
        self._server = _server(env)

    def describe(self) -> Json:
        self._server.reach()
        return {}

    def send(self, request: Request, profile: Profile, emit: Emit, cancelled: Cancelled) -> Completion:
        body = {key: value for key, value in write_fields(self._name, request).items() if key not in self._refused}
        if "max_tokens" in self._refused and "max_completion_tokens" not in self._refused:
            body["max_completion_tokens"] = request.max_tokens
        encoded = self._encoder.body(body | profile.options, lift_images(request.messages), write_message)
        try:
            return read_chunks(self._server.stream("/chat/completions", encoded, profile.timeout, cancelled), emit)
        except RejectedError as error:
            if error.status == 404:
                raise ModelError(f"{error} Check the name '{self._name}', and that the address ends in /v1.") from None
            named = [key for key in _DISPENSABLE if key in body and key in error.said]
            if not named:
                raise
            self._refused.update(named)
            return self.send(request, profile, emit, cancelled)
