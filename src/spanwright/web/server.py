"""Listen on a port, and run an application there."""

import errno
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from spanwright.errors import SpanwrightError


def listen(host: str, port: int) -> socket.socket:
    """A listening socket. Port 0 is any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise SpanwrightError(
                f"port {port} is in use. Stop what uses it, or choose another with --port."
            ) from None
        raise SpanwrightError(
            f"cannot listen on {host}, port {port}: {error}. Check --host and --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit it.
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_of(app: ASGIApp) -> uvicorn.Server:
    """Start it with `.run([listener])`. It logs only problems, and never a user's text."""
    return uvicorn.Server(
        uvicorn.Config(
            app, log_level="warning", ws="none", server_header=False, timeout_graceful_shutdown=5
        )
    )


@contextmanager
def running(app: ASGIApp) -> Iterator[str]:
    """Serve from a thread, on a free port of this machine. Gives the URL."""
    with listen("127.0.0.1", 0) as listener:
        server, url = server_of(app), url_of(listener)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()
