"""Serve over streamable HTTP on loopback. Other users of the machine can reach that too, hence the token."""

import re
import secrets
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from sadhana.core.errors import SadhanaError, UsageError
from sadhana.core.paths import Paths, write_private
from sadhana.mcp.server import make_server

HOST = "127.0.0.1"
CALLS_AT_ONCE = 8


def token_file(paths: Paths) -> Path:
    return paths.config / "mcp-token"


def read_token(paths: Paths) -> str:
    """It is made on first use, in a folder that is hidden from sandboxed commands."""
    file = token_file(paths)
    if not file.exists():
        write_private(file, secrets.token_urlsafe(32) + "\n")
    token = file.read_text(encoding="utf-8-sig", errors="replace").strip()
    if not re.fullmatch(r"[!-~]{16,1000}", token):
        raise UsageError(f"{file} must hold one word of 16 or more ASCII characters. Delete it to get a new token.")
    return token


def serve_http(port: int, token: str, announce: Callable[[str], None]) -> None:
    """Serve until a signal comes. `announce` gets the URL once it can be connected to. Port 0 takes a free one."""
    # Given a loopback host, the SDK refuses every request whose Host or Origin is not loopback too.
    app = make_server(CALLS_AT_ONCE).streamable_http_app(host=HOST, stateless_http=True, json_response=True)
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise SadhanaError(f"Cannot listen on port {port}: {cause}. Choose another, or 0 for a free one.") from None
    with listener:
        announce(f"http://{HOST}:{listener.getsockname()[1]}/mcp")
        config = uvicorn.Config(_guarded(app, token), log_level="warning", ws="none", timeout_graceful_shutdown=2)
        uvicorn.Server(config).run([listener])


def _guarded(app: ASGIApp, token: str) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        answer = app if scope["type"] == "lifespan" or _bears(scope, token) else _unauthorized()
        await answer(scope, receive, send)

    return guard


def _bears(scope: Scope, token: str) -> bool:
    scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and secrets.compare_digest(given.strip().encode(), token.encode())


def _unauthorized() -> JSONResponse:
    how = "Send the header `Authorization: Bearer TOKEN`. `sadhana mcp token` prints the token."
    return JSONResponse({"error": "invalid_token", "error_description": how}, 401, {"WWW-Authenticate": "Bearer"})
