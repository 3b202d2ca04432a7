"""The application: guards, errors, static files, and the pages and routes that are always there."""

from collections.abc import Iterable, Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from spanwright import __version__
from spanwright.drawing.page import style
from spanwright.errors import SpanwrightError
from spanwright.formats.jsonl import to_record
from spanwright.pipeline import Model
from spanwright.web import api, viewer
from spanwright.web.guards import Guard, error
from spanwright.web.pages import add_page


def _described(fault: Mapping[str, Any]) -> str:
    """What is wrong with a request's body."""
    kind, (whole, *path), details = fault["type"], fault["loc"], fault.get("ctx", {})
    if kind == "json_invalid":
        return f"the body is not JSON at character {path[0]}: {details['error']}."
    if not path:
        return "the body must be a JSON object, sent with Content-Type: application/json."
    where = "".join(f"[{x}]" if isinstance(x, int) else f".{x}" for x in path).lstrip(".")[:80]
    if kind in ("too_long", "string_too_long"):
        unit = "items" if kind == "too_long" else "characters"
        return f"{where} has over {details['max_length']:,} {unit}. Send less at a time."
    return f"{where}: {fault['msg']}. See /docs for what the {whole} holds."


async def _explain(request: Request, problem: Exception) -> Response:
    if isinstance(problem, HTTPException):
        hint = ". See /docs for the API." * (problem.detail in ("Not Found", "Method Not Allowed"))
        response = error(problem.status_code, problem.detail + hint)
        response.headers.update(problem.headers or {})
        return response
    if isinstance(problem, RequestValidationError):
        return error(422, _described(problem.errors()[0]))
    if isinstance(problem, SpanwrightError):
        return error(422, str(problem))
    return error(500, "the server failed. Its terminal says why.")


def create_app(model: Model, *, hosts: Iterable[str] = ()) -> FastAPI:
    """An ASGI application. It answers to localhost, to addresses, and to the names in `hosts`.

    A route that raises SpanwrightError or HTTPException answers `{"error": message}`.
    """
    app = FastAPI(title="Spanwright", version=__version__, docs_url=None, redoc_url=None)
    app.state.model, app.state.pages = model, {}
    app.state.records = lambda texts: map(to_record, app.state.model.pipe(texts))
    app.add_middleware(Guard, hosts=tuple(hosts))
    for kind in HTTPException, RequestValidationError, SpanwrightError, Exception:
        app.add_exception_handler(kind, _explain)

    @app.get("/style.css", include_in_schema=False)
    async def shared_style() -> Response:
        return Response(style(), media_type="text/css")

    app.mount("/static", StaticFiles(packages=[("spanwright.web", "static")]))
    app.include_router(api.router)
    app.include_router(viewer.router)
    add_page(
        app, "/", "Annotate", "viewer.html",
        lambda: {"layers": app.state.model.layers, "limit": viewer.MAX_CHARACTERS},
    )  # fmt: skip
    add_page(app, "/docs", "API", "docs.html", lambda: {"spec": app.openapi()})
    return app
