"""`Tagger`: python-crfsuite's interface to a model."""

import os
import sys
import threading
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from spanwright import files
from spanwright.arrays import Floats, Ints
from spanwright.crfsuite.model import Model, ParsedDump
from spanwright.decode.chain import Posterior
from spanwright.errors import CorpusError, choices, counted, quoted
from spanwright.explanation import Explanation
from spanwright.formats import crfsuite_model

if TYPE_CHECKING:
    from spanwright.tasks.base import Alternative


class UsageError(CorpusError, RuntimeError):
    """python-crfsuite raises one or the other of these for such mistakes."""


class _Current:
    """The sequence that a thread last set."""

    __slots__ = "bounds", "emit", "model", "posterior"

    def __init__(self, model: Model, emit: Floats, bounds: Ints) -> None:
        self.model, self.emit, self.bounds = model, emit, bounds
        self.posterior: Posterior | None = None

    def inferred(self) -> Posterior:
        if self.posterior is None:
            self.posterior = self.model.infer(self.emit.copy(), self.bounds)
        return self.posterior

    def number(self, label: Any) -> int:
        label = label.decode() if isinstance(label, bytes) else label
        if label not in self.model.labels:
            known = choices(str(label), self.model.labels)
            raise UsageError(f"the model has no label {quoted(label)}. {known}")
        return self.model.labels.index(label)


class Tagger:
    """Labels sequences. Threads may share one: each has its own current sequence."""

    _model: Model | None
    _threads: threading.local

    def __new__(cls, *_: Any, **__: Any) -> Self:
        """Subclasses written for python-crfsuite need not call `__init__`."""
        self = super().__new__(cls)
        self._model, self._threads = None, threading.local()
        return self

    def __init__(self, model: Model | None = None) -> None:
        self._model = model

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_threads"}

    def open(self, name: files.PathLike | bytes) -> "closing[Tagger]":
        """Read a `.crfsuite` file. The result closes the tagger at the end of a `with` block."""
        path = os.fsdecode(name)
        self._model = Model.decode(Path(path).read_bytes(), path)
        return closing(self)

    def open_inmemory(self, value: bytes) -> "closing[Tagger]":
        self._model = Model.decode(bytes(value), "the model in memory")
        return closing(self)

    def close(self) -> None:
        self._model, self._threads = None, threading.local()

    @property
    def opened(self) -> Model:
        if (model := self._model) is None:
            raise UsageError("the tagger is not opened. Call open() with a model's file first.")
        return model

    def labels(self) -> list[str]:
        return list(self.opened.labels)

    def set(self, xseq: Iterable[Any], *, force: Any = None, forbid: Any = None) -> None:
        """Choose the sequence that the next calls are about.

        `force` and `forbid` have an item for each token: a label, several, or None.
        """
        model = self.opened
        self._threads.current = _Current(model, *model.score_one(xseq, force, forbid))

    def _current(self, xseq: Any = None, force: Any = None, forbid: Any = None) -> _Current:
        if xseq is not None:
            self.set(xseq, force=force, forbid=forbid)
        elif force is not None or forbid is not None:
            raise UsageError("force and forbid come with a sequence. Pass it too.")
        elif getattr(getattr(self._threads, "current", None), "model", None) is not self.opened:
            self.set([])
        current: _Current = self._threads.current
        return current

    def tag(self, xseq: Any = None, *, force: Any = None, forbid: Any = None) -> list[str]:
        """The best labels for this sequence, or else for the current one."""
        current = self._current(xseq, force, forbid)
        return current.model.tags(current.emit.copy(), current.bounds)[0]

    def nbest(
        self, xseq: Any = None, n: int = 5, *, force: Any = None, forbid: Any = None
    ) -> list["Alternative"]:
        """The n best labellings, each with its probability."""
        current = self._current(xseq, force, forbid)
        return current.model.nbest(current.emit, current.bounds, n)[0]

    def probability(self, yseq: Iterable[str]) -> float:
        """The probability of these labels for the current sequence."""
        current = self._current()
        path = np.array(list(map(current.number, yseq)), np.int64)
        if len(path) != len(current.emit):
            raise CorpusError(
                f"there are {counted(len(path), 'label')}, but the current sequence has "
                f"{counted(len(current.emit), 'item')}. Give one for each."
            )
        score = current.emit[np.arange(len(path)), path].sum(dtype=float)
        score += current.model.chain.transitions[path[:-1], path[1:]].sum(dtype=float)
        return float(np.exp(min(score - current.inferred().log_partitions[0], 0)))

    def marginal(self, y: str, pos: int) -> float:
        """The probability of a label at a position of the current sequence."""
        current = self._current()
        if not 0 <= pos < len(current.emit):
            raise CorpusError(
                f"the position {pos} is out of range: the current sequence has "
                f"{counted(len(current.emit), 'item')}. Call set() or tag() first."
            )
        return min(current.inferred().marginals.item(pos, current.number(y)), 1.0)

    def marginals(
        self, xseq: Any = None, *, force: Any = None, forbid: Any = None
    ) -> list[dict[str, float]]:
        """For each token, the probability of each label."""
        current = self._current(xseq, force, forbid)
        return current.model.marginals(current.emit.copy(), current.bounds)[0]

    def explain(
        self, xseq: Any = None, words: Sequence[str] | None = None, *, top: int = 10
    ) -> Explanation:
        """The evidence for each label of a sequence, whose tokens are shown as `words`.

        Without a sequence, each label's `top` attributes.
        """
        return self.opened.explain(xseq, words, top)

    def info(self) -> ParsedDump:
        return self.opened.info()

    def dump(self, filename: files.PathLike | None = None) -> None:
        """Write the model as CRFsuite's text, to a file or to standard output."""
        lines = crfsuite_model.dump(self.opened.data, self.opened.tables)
        if filename is None:
            sys.stdout.writelines(lines)
        else:
            files.write_text(lines, os.fsdecode(filename))
