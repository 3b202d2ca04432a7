"""The application: guards, errors, static files, and the pages and routes that are always there."""

from collections.abc import Iterable

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from spanwright import __version__
from spanwright.drawing.page import style
from spanwright.errors import SpanwrightError
from spanwright.pipeline import Model
from spanwright.web.guards import Guard, error
from spanwright.web.pages import add_page


async def _explain(request: Request, problem: Exception) -> Response:
    if isinstance(problem, HTTPException):
        response = error(problem.status_code, problem.detail)
        response.headers.update(problem.headers or {})
        return response
    if isinstance(problem, RequestValidationError):
        first = problem.errors()[0]
        where = ".".join(map(str, first["loc"]))[:80]
        return error(422, f"{where}: {first['msg']}. Send JSON as /docs describes it.")
    if isinstance(problem, SpanwrightError):
        return error(422, str(problem))
    return error(500, "the server failed. Its terminal says why.")


def create_app(model: Model, *, hosts: Iterable[str] = ()) -> FastAPI:
    """An ASGI application. It answers to localhost, to addresses, and to the names in `hosts`.

    A route that raises SpanwrightError or HTTPException answers `{"error": message}`.
    """
    app = FastAPI(title="Spanwright", version=__version__, docs_url=None, redoc_url=None)
    app.state.model, app.state.pages = model, {}
    app.add_middleware(Guard, hosts=tuple(hosts))
    for kind in HTTPException, RequestValidationError, SpanwrightError, Exception:
        app.add_exception_handler(kind, _explain)

    @app.get("/style.css", include_in_schema=False)
    async def shared_style() -> Response:
        return Response(style(), media_type="text/css")

    app.mount("/static", StaticFiles(packages=[("spanwright.web", "static")]))
    add_page(app, "/", "Annotate", "viewer.html")
    return app
