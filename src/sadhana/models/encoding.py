"""A request's body as bytes. Each message is encoded once, so that a step costs the same however long the history."""

import json
import weakref
from collections.abc import Callable, Iterable

from sadhana.core.messages import Json, Message


def encode(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, default=str).encode(errors="replace")


class BodyEncoder:
    """Keeps a message's bytes for as long as its caller keeps the message."""

    def __init__(self) -> None:
        self._known: dict[int, bytes] = {}

    def body(self, fields: Json, messages: Iterable[Message], write: Callable[[Message], Json]) -> bytes:
        parts = [self._known.get(id(message)) or self._learn(message, write) for message in messages]
        return b'%s, "messages": [%s]}' % (encode(fields)[:-1], b", ".join(parts))

    def _learn(self, message: Message, write: Callable[[Message], Json]) -> bytes:
        encoded = self._known[id(message)] = encode(write(message))
        weakref.finalize(message, self._known.pop, id(message), None)
        return encoded
