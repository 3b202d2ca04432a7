"""A pretrained transformer as an encoder.

Each word is split into pieces on its own, so pieces and words always align. A sequence that is
too long is read in windows that overlap, and each piece comes from the one that it is deepest in.
"""

import unicodedata
from itertools import chain, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
)

from spanwright.arrays import Ints, bounds_of, ranges
from spanwright.errors import ModelError
from spanwright.modelfile import Folder, field, require
from spanwright.neural import hub
from spanwright.neural.design import ENCODER, Design
from spanwright.neural.encoder import Encoded, Encoder, Plan, mask_of
from spanwright.neural.hardware import device, precision, tensor
from spanwright.neural.sequences import BETWEEN, Sequences, by_length

MAX_WINDOW = 512  # Pieces, with the marks
_OVERLAP = 4  # Windows share one piece in so many.
_AT_ONCE = 4096  # Pieces. Past this, training recomputes what it would otherwise keep.
_MAX_LAYERS = 200
_SPARE = 0.01  # Some tokenizers have a few more pieces than their models.
_NEED_FLOAT32 = ("deberta", "fnet", "xmod")  # These families fail in bfloat16.
BODIES: dict[str, Any] = {  # By what they give: vectors, or the logits of pieces or of a text
    "vectors": AutoModel,
    "tokens": AutoModelForTokenClassification,
    "text": AutoModelForSequenceClassification,
}


class Marks(NamedTuple):
    """The special pieces"""

    before: list[int]
    between: list[int]
    after: list[int]
    hidden: list[int]
    padding: list[int]

    @classmethod
    def of(cls, tokenizer: Any) -> "Marks":
        """See where the tokenizer puts them in a pair."""
        pair = tokenizer("a", "a")
        ids, sides = pair["input_ids"], pair.sequence_ids()
        starts = sides.index(0), sides.index(1)
        ends = [start + sides.count(side) for side, start in enumerate(starts)]
        blanks = tokenizer.mask_token_id, tokenizer.unk_token_id, tokenizer.pad_token_id, 0
        hidden = [next(x for x in blanks if x is not None)]
        between = ids[ends[0] : starts[1]] or hidden
        return cls(ids[: starts[0]], between, ids[ends[1] :], hidden, [tokenizer.pad_token_id or 0])


class _Known(NamedTuple):
    pieces: Ints
    bounds: Ints  # Of each word's pieces
    parts_pair: np.ndarray


def windows(sizes: Ints, room: int) -> Ints:
    """For sequences that lie end to end: each window's start and end, then those of its share."""
    found, step = [], room - room // _OVERLAP
    for first, size in zip(bounds_of(sizes).tolist(), sizes.tolist(), strict=False):
        starts = [*range(first, first + size - room, step), first + max(0, size - room)]
        cuts = [
            first,
            *((a + room + b) // 2 for a, b in pairwise(starts)),
            first + size,
        ]
        found += [(a, a + min(room, size), *cuts[n : n + 2]) for n, a in enumerate(starts)]
    return np.array(found, np.int64)


def encodable(text: str) -> str:
    """Of the same length, without lone surrogates."""
    return text.encode(errors="replace").decode()


def _longest(config: Any) -> int:
    """RoBERTa leaves two positions unused, and XLNet states its lack of a limit as -1."""
    positions = getattr(config, "max_position_embeddings", -1)
    return MAX_WINDOW if positions < 0 else min(MAX_WINDOW, int(positions) - 2)


class Transformer(Encoder):
    kind, splits_words = "transformer", True
    plan = Plan(rate=5e-5, head_rate=1e-3, batch=640, passes=3, fewest_steps=150)

    def __init__(
        self, body: Any, tokenizer: Tokenizer, marks: Marks, window: int, gives: str = "vectors"
    ) -> None:
        super().__init__()
        self.body, self.tokenizer, self.marks, self.window = body, tokenizer, marks, window
        self.gives, self.dropout = gives, nn.Dropout(0.1)
        self.width = int(body.config.hidden_size if gives == "vectors" else body.config.num_labels)
        self.room = window - len(marks.before) - len(marks.after)
        self.has_sides = getattr(body.config, "type_vocab_size", 0) > 1
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # "[SEP]" in a text is text.
        padding = tokenizer.get_added_tokens_decoder().keys() & marks.padding  # Else it is a word.
        self._special = {*marks.before, *marks.between, *marks.after, *padding}
        self._vocabulary = int(body.config.vocab_size)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        self.tokenizer.encode_special_tokens = True  # A tokenizer's pickle leaves this out.

    @classmethod
    def of(cls, design: Design, examples: Sequences) -> "Transformer":
        name = design.encoder or ENCODER
        if hub.fetch(AutoConfig, name).is_encoder_decoder:
            raise ModelError(f"{name}: this is not an encoder. Choose one such as {ENCODER}.")
        encoder = cls.fetch(AutoModel, name)
        encoder.body.requires_grad_(not design.freeze)
        encoder.body.get_input_embeddings().requires_grad_(False)  # Most rows are never met.
        return encoder

    @classmethod
    def fetch(cls, kind: Any, name: str, gives: str = "vectors") -> Self:
        """A Hugging Face model. One that a model file could not hold is refused at once."""
        if not hub.is_self_contained(family := hub.fetch(AutoConfig, name).model_type):
            raise ModelError(
                f"{name}: models of the family {family} read more than text, or download code. "
                "Choose one like BERT."
            )
        body, tokenizer = hub.trained(kind, name, unused=("pooler",) * (kind is AutoModel))
        if not tokenizer.is_fast:
            raise ModelError(f"{name}: there is no tokenizer.json. Choose a model that has one.")
        marks, size = Marks.of(tokenizer), body.config.vocab_size
        if max(chain(*marks)) >= size or len(tokenizer) > size * (1 + _SPARE):
            raise ModelError(f"{name}: the tokenizer has pieces that the model lacks. Use its own.")
        window = min(_longest(body.config), tokenizer.model_max_length)
        own = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        return cls(body, own, marks, window, gives)

    def unmarked(self, pieces: list[int]) -> list[int]:
        """Hide what the model lacks, and marks: a unigram vocabulary finds "</s>" in any text."""
        hidden, size = self.marks.hidden[0], self._vocabulary
        return [hidden if piece in self._special or piece >= size else piece for piece in pieces]

    def look_up(self, types: list[str]) -> tuple[_Known, Ints]:
        """A word is split as it would be after a space."""
        texts = [" " + encodable(unicodedata.normalize("NFC", word)) for word in types]
        split = self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        pieces = [
            self.marks.between
            if word == BETWEEN
            else (word and self.unmarked(found.ids)) or self.marks.hidden
            for word, found in zip(types, split, strict=True)
        ]
        bounds, flat = bounds_of(map(len, pieces)), np.fromiter(chain(*pieces), np.int64)
        return _Known(flat, bounds, np.array([x == BETWEEN for x in types])), np.diff(bounds)

    def forward(self, batch: Sequences, known: _Known) -> Encoded:
        counts = known.bounds[batch.tokens + 1] - known.bounds[batch.tokens]
        pieces, firsts = known.pieces[ranges(known.bounds[batch.tokens], counts)], bounds_of(counts)
        sizes, passed = np.diff(firsts[batch.bounds]), bounds_of(known.parts_pair[batch.tokens])
        sides = (passed[:-1] > passed[batch.bounds[:-1]].repeat(batch.lengths)).repeat(counts)
        found, places, spans = [], [], windows(sizes, self.room)
        for chosen in by_length(spans[:, 1] - spans[:, 0], _AT_ONCE):
            given = pieces, sides, spans[chosen]
            is_large = self.training and len(pieces) > _AT_ONCE
            found.append(
                checkpoint(self._read, *given, use_reentrant=False)
                if is_large
                else self._read(*given)
            )
            places.append(ranges(spans[chosen, 2], spans[chosen, 3] - spans[chosen, 2]))
        order = tensor(np.concatenate(places).argsort())
        vectors = self.dropout(torch.cat(found).index_select(0, order))
        return Encoded(batch, vectors.index_select(0, tensor(firsts[:-1])), vectors, sizes)

    def _read(self, pieces: Ints, sides: np.ndarray, spans: Ints) -> Tensor:
        """The vectors of the pieces that some windows give."""
        (starts, ends, first, last), before, after = spans.T, self.marks.before, self.marks.after
        mask = mask_of(ends - starts + len(before) + len(after))
        ids, types = np.full(mask.shape, self.marks.padding[0]), np.zeros(mask.shape, np.int64)
        for row, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
            ids[row, mask[row]] = [*before, *pieces[start:end].tolist(), *after]
            types[row, len(before) :] = sides[end - 1]
            types[row, len(before) : len(before) + end - start] = sides[start:end]
        more = {"token_type_ids": tensor(types)} if self.has_sides else {}
        is_mixed = self.body.dtype != self._precision()
        with torch.autocast(device().type, torch.bfloat16, enabled=is_mixed):
            output = self.body(input_ids=tensor(ids), attention_mask=tensor(mask).long(), **more)[0]
        shifts = mask.shape[1] * np.arange(len(spans)) + len(before) - starts
        kept: Tensor = output.flatten(0, 1).index_select(
            0, tensor(ranges(first + shifts, last - first))
        )
        return kept.float()

    def _precision(self) -> torch.dtype:
        return torch.float32 if self.body.config.model_type in _NEED_FLOAT32 else precision()

    def finish(self) -> None:
        for parameter in self.body.parameters():
            parameter.data = parameter.data.to(self._precision())

    def save(self, folder: Folder) -> dict[str, Any]:
        folder.put_bytes("tokenizer.json", self.tokenizer.to_str().encode())
        config = _harmless(self.body.config.to_diff_dict())
        marks = self.marks._asdict()
        return {"config": config, "marks": marks, "window": self.window, "gives": self.gives}

    @classmethod
    def load(cls, record: dict[str, Any], folder: Folder) -> Self:
        marks, window = Marks(**record["marks"]), field(record, "window", int)
        text, gives = folder.get_bytes("tokenizer.json").decode(), record.get("gives", "vectors")
        try:
            with hub.quiet():
                tokenizer = Tokenizer.from_str(text)
                settings = _harmless(field(record, "config", dict))
                require(hub.is_self_contained(settings["model_type"]), "the family is wrong")
                config = AutoConfig.for_model(**settings)
                depths = (x for k, x in vars(config).items() if "layer" in k and type(x) is int)
                depth = max([config.num_hidden_layers, *depths])
                require(depth <= _MAX_LAYERS, "there are too many layers")
                body = BODIES[gives].from_config(
                    config, trust_remote_code=False, dtype=torch.float32
                )
        except Exception as error:  # Neither library has a kind of its own.
            raise ValueError(error) from error
        size = config.vocab_size
        require(all(type(x) is int and 0 <= x < size for x in chain(*marks)), "bad pieces")
        require(all(marks[3:]) and marks.between, "a mark is missing")
        require(len(marks.before + marks.after) < window <= _longest(config), "the window is wrong")
        return cls(body, tokenizer, marks, window, gives)


def _harmless(config: Any) -> Any:
    """Without the settings that name a path, or code to fetch."""
    if isinstance(config, list):
        return list(map(_harmless, config))
    if not isinstance(config, dict):
        return config
    return {
        key: _harmless(value)
        for key, value in config.items()
        if not any(x in str(key) for x in ("implementation", "auto_map", "name_or_path", "dtype"))
    }
