"""Long work reports how far it is; whoever shows progress bars listens."""

from collections.abc import Callable
from contextvars import ContextVar

# Called with what is being done, how much is done, and the total if that is known.
Listener = Callable[[str, float, float | None], None]
listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(stage: str, done: float, total: float | None) -> None:
    if (listen := listener.get()) is not None:
        listen(stage, done, total)
