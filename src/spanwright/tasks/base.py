"""What a Model asks of each of its annotators."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

from spanwright.arrays import Floats
from spanwright.errors import SpanwrightError
from spanwright.explanation import Decision, Strongest
from spanwright.features.templates import Functions
from spanwright.modelfile import Folder
from spanwright.tasks.batch import Batch
from spanwright.tasks.lists import Columns, as_items
from spanwright.tokenizer import Tokenizer


@dataclass(frozen=True)
class Decoding:
    """How to turn scores into labels. See `Model.using`."""

    recall: float = 0.0
    once: tuple[str, ...] = ()
    beam: int = 0
    nbest: int = 0
    force: str | None = None
    forbid: str | None = None


class Lists(NamedTuple):
    """Sentences as lists of words, and any lists that run beside them."""

    sentences: Any
    columns: Columns | None = None
    force: Any = None
    forbid: Any = None
    tokenizer: Tokenizer | None = None  # The model's, for a task that also takes texts

    def only_items(self, task: str) -> list[Any]:
        """The examples of a task that takes nothing beside them."""
        if not (self.columns is self.force is self.forbid is None):
            raise SpanwrightError(f"{task} does not take columns, force or forbid. Leave that out.")
        return as_items(self.sentences, "texts")


class Alternative(NamedTuple):
    labels: list[str]
    probability: float


class Annotator(ABC):
    """Fills one layer. The methods that need a trained model refuse by default."""

    task: ClassVar[str]
    kind: ClassVar[str]  # Names the class in a model file
    needs_tokens: ClassVar[bool] = True  # Those of the Model's tokenizer
    parses: ClassVar[bool] = False  # It has a parser, whose beam `using` sets.
    layer: str
    labels: list[Any]
    info: dict[str, Any]
    functions: Functions

    @abstractmethod
    def annotate(self, batch: Batch, layer: str) -> None:
        """Add a layer to each Doc of the batch."""

    @abstractmethod
    def predict(self, given: Lists) -> list[list[str]]: ...

    @abstractmethod
    def save(self, folder: Folder) -> dict[str, Any]: ...

    @classmethod
    @abstractmethod
    def load(
        cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str
    ) -> Self: ...

    @property
    def fields(self) -> tuple[str, ...]:
        """The names of the one or two texts that it reads, if it labels whole texts."""
        return ()

    def reading(self, fields: tuple[str, ...], offsets: str | None) -> Self:
        """See `Model.reading`."""
        return self

    def using(self, **changes: Any) -> Self:
        if changes:
            raise SpanwrightError(
                f"the layer {self.layer} does not take {', '.join(changes)}. Leave that out."
            )
        return self

    def marginals(self, given: Lists) -> list[Floats]:
        raise self._has_no_scores()

    def nbest(self, given: Lists, n: int) -> list[list[Alternative]]:
        raise self._has_no_scores()

    def explain(self, batch: Batch, layer: str) -> list[Decision]:
        return []

    def strongest(self, layer: str, top: int) -> list[Strongest]:
        return []

    def _has_no_scores(self) -> SpanwrightError:
        return SpanwrightError("rules have no probabilities. Train a model with them as features.")
