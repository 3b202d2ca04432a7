"""The workbench and the HTTP API, which need the extra [web]. See docs/workbench.md."""

from importlib.util import find_spec

from spanwright.errors import SpanwrightError

if not all(map(find_spec, ("fastapi", "filelock", "jinja2", "orjson", "uvicorn"))):
    raise SpanwrightError("serving needs more packages. Run: pip install 'spanwright[web]'")
