"""Work that runs in the background, again whenever it is asked to."""

import logging
import time
from collections.abc import Callable
from threading import Condition, Thread

from spanwright.errors import SpanwrightError


class Trainer:
    """Requests that come during a run are all served by the next."""

    def __init__(self, work: Callable[[], None]) -> None:
        self.problem: str | None = None  # Why the last run failed
        self.seconds = 0.0  # That it took
        self._work, self._changed = work, Condition()
        self._asked = self._served = 0
        self._closed = False
        Thread(target=self._run, daemon=True).start()

    @property
    def busy(self) -> bool:
        return self._served < self._asked

    def ask(self) -> None:
        with self._changed:
            self._asked += 1
            self._changed.notify_all()

    def wait(self, seconds: float | None = None) -> bool:
        """Whether all requests were served in time."""
        with self._changed:
            return self._changed.wait_for(lambda: self._closed or not self.busy, seconds)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self.busy)
                if self._closed:
                    return
                asked, started = self._asked, time.monotonic()
            try:
                self._work()
                self.problem = None
            except SpanwrightError as error:
                self.problem = str(error)
            except Exception:  # Answers can still be saved.
                logging.getLogger(__name__).exception("training failed")
                self.problem = "the server's terminal says why."
            with self._changed:
                self._served, self.seconds = asked, time.monotonic() - started
                self._changed.notify_all()
