"""JSON over HTTP, streamed and cancellable. `http.client` costs a tenth of what httpx does to start."""

import base64
import io
import json
import socket
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import cached_property
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any, cast
from urllib.parse import SplitResult, quote, unquote, urlsplit

from sadhana.core.errors import CancelledError, ModelError, UsageError
from sadhana.core.messages import Json
from sadhana.models.addresses import is_loopback
from sadhana.models.base import POLL_SECONDS, Cancelled, never
from sadhana.models.encoding import encode
from sadhana.models.faults import TransientError, UnreachableError, classify

CONNECT_SECONDS = 10
MAX_REPLY_BYTES = 64_000_000
END_OF_STREAM = "end_of_stream"


class Server:
    """One base URL. Each request has a connection of its own, so threads can share the server."""

    def __init__(self, title: str, url: str, env: Mapping[str, str], key: str = "", advice: str = "") -> None:
        self._url = urlsplit(url)
        self._env = env
        self._key = key
        self._advice = advice
        self._address = self._url.netloc.rpartition("@")[2]
        self.title = f"{title} at {self._url.scheme}://{self._address}{self._url.path}"

    def reach(self) -> None:
        self._connect().close()

    def fetch(self, path: str, body: Json | None = None) -> Json:
        """One small document, from a GET, or a POST if there is a body."""
        documents = list(self.stream(path, encode(body) if body else None, CONNECT_SECONDS, never))
        return documents[0] if documents else {}

    def stream(self, path: str, body: bytes | None, silence: float, cancelled: Cancelled) -> Iterator[Json]:
        """Each document of the reply, be it server-sent events, JSON lines or plain JSON."""
        with closing(self._connect()) as connection:
            try:
                response = self._ask(connection, path, body, _Reader(connection.sock, silence, cancelled))
                if response.status >= 300:
                    said = response.read(20_000).decode(errors="replace")
                    raise classify(self.title, response.status, said, response.getheader("Retry-After"))
                for document in _documents(response):
                    if error := document.get("error"):
                        code = error.get("code") if isinstance(error, dict) else None
                        raise classify(self.title, code if isinstance(code, int) else 500, json.dumps(error))
                    yield document
            except TimeoutError:
                raise ModelError(f"{self.title} was silent for {silence:g} s. Check that it is not stuck.") from None
            except (OSError, HTTPException) as error:
                raise TransientError(f"{self.title} broke off its reply ({type(error).__name__}).") from None
            except (ValueError, RecursionError):
                raise TransientError(f"{self.title} sent something other than a model's reply.") from None

    def _ask(self, connection: HTTPConnection, path: str, body: bytes | None, reader: "_Reader") -> HTTPResponse:
        headers = {"Content-Type": "application/json", "User-Agent": "sadhana"} | _basic("Authorization", self._url)
        if self._key:
            if not (self._key.isascii() and self._key.isprintable()):
                raise ModelError(f"The key for {self.title} holds a line end or an accent. Copy it again.")
            headers["Authorization"] = f"Bearer {self._key}"
        target = quote(self._url.path, safe="/%:@") + path + (f"?{self._url.query}" if self._url.query else "")
        if self._proxy and self._url.scheme == "http":
            target = f"http://{self._address}{target}"
            headers |= _basic("Proxy-Authorization", self._proxy)
        connection.request("POST" if body else "GET", target, body, headers)
        response = HTTPResponse(cast(socket.socket, reader))
        response.begin()
        return response

    def _connect(self) -> HTTPConnection:
        url, proxy = self._url, self._proxy
        try:
            host, port = url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
            first_hop = (proxy.hostname or "", proxy.port or 80) if proxy else (host, port)
            if url.scheme == "http":
                connection = HTTPConnection(*first_hop, timeout=CONNECT_SECONDS)
            else:
                connection = HTTPSConnection(*first_hop, timeout=CONNECT_SECONDS, context=self._tls)
                if proxy:
                    connection.set_tunnel(host, port, _basic("Proxy-Authorization", proxy))
            connection.connect()
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            through = f" through the proxy {proxy.hostname}" if proxy else ""
            raise UnreachableError(f"{self.title} cannot be reached{through} ({cause}). {self._advice}") from None
        return connection

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        import certifi

        context = ssl.create_default_context()
        context.load_verify_locations(self._env.get("SSL_CERT_FILE") or certifi.where())
        return context

    @cached_property
    def _proxy(self) -> SplitResult | None:
        names = (f"{self._url.scheme}_proxy", "all_proxy", "no_proxy")
        own, general, exempt = (self._env.get(name) or self._env.get(name.upper(), "") for name in names)
        if not (proxy := own or general) or is_loopback(self._url.hostname or ""):
            return None
        from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

        if proxy_bypass_environment(self._address, {"no": exempt}):
            return None
        parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
        if parts.scheme != "http":
            raise UsageError(f"A {parts.scheme}:// proxy cannot be used. Set {names[0]} to an http:// one.")
        return parts


class _Reader(io.RawIOBase):
    """Stands in for a socket, and looks at `cancelled` while it waits for bytes."""

    def __init__(self, connected: socket.socket, silence: float, cancelled: Cancelled) -> None:
        self._socket = connected
        self._silence = silence
        self._cancelled = cancelled
        self._room = MAX_REPLY_BYTES

    def makefile(self, mode: str) -> io.BufferedReader:
        self._socket.settimeout(POLL_SECONDS)
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        deadline = time.monotonic() + self._silence
        while not self._cancelled():
            try:
                count = self._socket.recv_into(buffer)
            except TimeoutError:
                if time.monotonic() > deadline:
                    raise
                continue
            self._room -= count
            if self._room < 0:
                raise ModelError("The reply passed the limit of 64 MB. Check the model server.")
            return count
        raise CancelledError("Interrupted.")


def _documents(response: HTTPResponse) -> Iterator[Json]:
    for raw in response:
        line = raw.strip()
        if not line or line.startswith((b":", b"event:", b"id:", b"retry:")):
            continue
        line = line.removeprefix(b"data:").lstrip()
        if line == b"[DONE]":
            yield {END_OF_STREAM: True}
            return
        if line == b"{":  # One document, spread over lines.
            line += response.read()
        document = json.loads(line.decode(errors="replace"))
        if not isinstance(document, dict):
            raise ValueError
        yield document


def _basic(header: str, url: SplitResult) -> dict[str, str]:
    """The header for a user and a password that stand in `url`."""
    if not url.username:
        return {}
    pair = unquote(f"{url.username}:{url.password or ''}")
    return {header: "Basic " + base64.b64encode(pair.encode()).decode()}
