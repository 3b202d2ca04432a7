"""What every request passes through: checks of its host, its origin and its size."""

import ipaddress
import re
from collections.abc import Iterable

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from spanwright.errors import quoted

MAX_BYTES = 4_000_000  # Of a request's body
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?", re.ASCII)
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; "
        b"frame-ancestors 'none'; object-src 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def error(status: int, message: str) -> JSONResponse:
    """The one shape of all errors."""
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status)


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _too_large() -> HTTPException:
    return HTTPException(
        413, f"the request is over {MAX_BYTES:,} bytes. Send the texts in smaller batches."
    )


class Guard:
    """Keeps other sites' pages out, and stops reading a body once it is too large.

    A site can point its own name at this machine (DNS rebinding), so a name in Host must be one
    that we know. A numeric address cannot be borrowed in that way.
    """

    def __init__(self, app: ASGIApp, hosts: Iterable[str]) -> None:
        self.app, self.hosts = app, {"localhost", *map(str.lower, hosts)}

    def _refusal(self, scope: Scope) -> HTTPException | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        name = found[1] or found[2] if (found := _HOST.fullmatch(host)) else ""
        if name not in self.hosts and not _is_address(name):
            return HTTPException(
                403,
                f"this server is not known as {quoted(host)}. Use its address, or start it with "
                "--allow-host and that name.",
            )
        is_link = scope["method"] == "GET" and headers.get("sec-fetch-dest") == "document"
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}") or not (
            is_link or headers.get("sec-fetch-site") in (None, "none", "same-origin")
        ):
            return HTTPException(
                403, "pages of other sites may not use this server. Call it from a program."
            )
        length = headers.get("content-length", "")
        return _too_large() if length.isdecimal() and float(length) > MAX_BYTES else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            if scope["type"] == "lifespan":
                await self.app(scope, receive, send)
            return
        size = 0

        async def counting() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > MAX_BYTES:
                raise _too_large()
            return message

        async def protecting(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        refusal = self._refusal(scope)
        app = error(refusal.status_code, refusal.detail) if refusal else self.app
        await app(scope, counting, protecting)
