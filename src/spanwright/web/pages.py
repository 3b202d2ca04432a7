"""Pages: templates that extend base.html, and their places in the navigation."""

from collections.abc import Callable, Mapping

from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from spanwright.drawing.layout import visible
from spanwright.drawing.page import colour

templates = Environment(
    loader=PackageLoader("spanwright.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters |= {"colour": colour, "visible": lambda value: visible(str(value))}


def add_page(
    app: FastAPI,
    path: str,
    title: str,
    template: str,
    context: Callable[[], Mapping[str, object]] = dict,
) -> None:
    """Serve a template, and link to it from every page."""
    app.state.pages[path] = title

    @app.get(path, include_in_schema=False)
    def show() -> HTMLResponse:
        page = templates.get_template(template)
        return HTMLResponse(page.render(context(), pages=app.state.pages, path=path, title=title))
