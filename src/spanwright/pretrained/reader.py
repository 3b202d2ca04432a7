"""Open a model with its trained head, and run it on texts and pairs as its own tokenizer would."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from transformers import AutoConfig, AutoTokenizer

from spanwright import progress
from spanwright.arrays import Floats, Ints
from spanwright.errors import CorpusError, ModelError, quoted
from spanwright.modelfile import Folder, require
from spanwright.neural import hardware, hub, storage
from spanwright.neural.encoder import mask_of
from spanwright.neural.sequences import by_length
from spanwright.neural.transformer import Transformer, encodable, windows

_USES = {
    "ForTokenClassification": "`annotate`",
    "ForSequenceClassification": "`annotate`",
    "ForQuestionAnswering": "`answer`",
    "ForConditionalGeneration": "`summarise`, `translate` or `complete`",
    "MTModel": "`translate`",
    "ForCausalLM": "`complete`",
    "LMHeadModel": "`complete`",
}


def architecture(name: str) -> str:
    """The class that the model was saved from."""
    return str((hub.fetch(AutoConfig, name).architectures or ["model"])[0])


def unsuited(name: str, job: str) -> ModelError:
    kind = architecture(name)
    uses = (use for ending, use in _USES.items() if kind.endswith(ending))
    use = next(uses, "`train --learner transformer --encoder`, if it is an encoder of text")
    return ModelError(f"{name}: this {kind} was not trained to {job}. Use it with {use}.")


class Row(NamedTuple):
    """The pieces of one window: of a text, or of both texts of a pair."""

    first: list[int]
    second: list[int] | None = None


class Reader(Transformer):
    """Splits a text whole, where a Transformer splits each word alone."""

    @classmethod
    def open(cls, kind: Any, name: str, gives: str) -> Self:
        reader = cls.fetch(kind, name, gives)
        ids, sides = reader._laid_out(Row(reader.split("a")[0]))
        theirs = hub.fetch(AutoTokenizer, name)("a")
        if theirs["input_ids"] != ids or theirs.get("token_type_ids", sides) != sides:
            raise ModelError(f"{name}: its layout of input is not supported. Choose another model.")
        return hardware.placed(reader)

    def split(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """The pieces, and their offsets."""
        found = self.tokenizer.encode(encodable(text), add_special_tokens=False)
        return self.unmarked(found.ids), found.offsets

    def windows(self, size: int, beside: list[int] | None, what: str, most: int = 1 << 30) -> Ints:
        """As `windows` gives them, for a text that is read beside the whole of `what`."""
        room = min(self.room, most) - (0 if beside is None else len(self.marks.between))
        if beside and len(beside) > (limit := room * 3 // 4) and size + len(beside) > room:
            raise CorpusError(
                f"the {what} {quoted(self.tokenizer.decode(beside))} has {len(beside):,} pieces, "
                f"but this model has room for {limit}. Shorten it."
            )
        return windows(np.array([size]), max(1, room - len(beside or ())))

    def _laid_out(self, row: Row) -> tuple[list[int], list[int]]:
        """The pieces with their marks, and which text each belongs to."""
        before, between, after = self.marks[:3]
        first = [*before, *row.first, *(after if row.second is None else between)]
        second = [] if row.second is None else [*row.second, *after]
        return (first + second) or self.marks.hidden, [0] * len(first) + [1] * len(second)

    def outputs(self, rows: Sequence[Row]) -> Iterator[tuple[int, list[Floats]]]:
        """In any order, each row's number and logits: of labels, or of starts and of ends."""
        laid, done = list(map(self._laid_out, rows)), 0
        sizes = np.array([len(ids) for ids, _ in laid], np.int64)
        padding = getattr(self.body.config, "pad_token_id", None)
        for chosen in by_length(sizes, 0 if padding is None else hardware.at_once()):
            mask = mask_of(sizes[chosen])
            ids, sides = np.full(mask.shape, padding or 0), np.zeros(mask.shape, np.int64)
            ids[mask] = [piece for n in chosen for piece in laid[n][0]]
            given = {"input_ids": ids, "attention_mask": mask.astype(np.int64)}
            if self.has_sides:
                sides[mask] = [side for n in chosen for side in laid[n][1]]
                given["token_type_ids"] = sides
            with torch.no_grad(), hardware.with_memory():
                found = self.body(**{k: hardware.tensor(x) for k, x in given.items()})
            logits = [hardware.array(x) for key, x in found.items() if key.endswith("logits")]
            progress.report("Running the model", done := done + len(chosen), len(rows))
            for place, number in enumerate(chosen.tolist()):
                yield number, [x[place] for x in logits]

    def ready(self) -> Self:
        """Rounded as a model file would round it."""
        storage.settle(self).finish()
        return self

    def store(self, folder: Folder) -> None:
        folder.put_json("net.json", self.save(folder), indent=None)
        storage.save(self, folder)

    @classmethod
    def stored(cls, folder: Folder) -> Self:
        record = folder.get_json("net.json")
        require(record["gives"] == "text", "the network is wrong")
        return storage.load(lambda: cls.load(record, folder), folder).ready()
