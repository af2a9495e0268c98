"""Serve over streamable HTTP on loopback. Other users of the machine can reach that too, hence the token."""

import secrets
import socket
from collections.abc import Callable

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from sadhana.core.errors import SadhanaError
from sadhana.mcp.server import make_server

HOST = "127.0.0.1"
CALLS_AT_ONCE = 8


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
