"""One encoder and the heads that share it."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from spanwright.arrays import Floats, Ints, bounds_of
from spanwright.learn.problem import Settings
from spanwright.modelfile import Folder, field, require
from spanwright.neural import arcs, fitting, hardware, storage  # noqa: F401  (arcs joins HEADS.)
from spanwright.neural.design import Design
from spanwright.neural.encoder import Encoder
from spanwright.neural.heads import HEADS, Head
from spanwright.neural.sequences import Sequences, by_length

# Transformers takes seconds to import, so only a model that needs it does.
_ENCODERS = {"words": "WordEncoder", "transformer": "Transformer"}


def _encoder_class(kind: str) -> Any:
    name = _ENCODERS[kind]
    return getattr(import_module(f"spanwright.neural.{kind}"), name)


class Net(nn.Module):
    passes = 0  # That trained it

    def __init__(self, encoder: Encoder, heads: Sequence[Head]) -> None:
        super().__init__()
        self.encoder, self.layers, self.heads = encoder, nn.ModuleList(heads), list(heads)

    @classmethod
    def learn(
        cls, design: Design, settings: Settings, heads: Callable[[int], Sequence[Head]],
        examples: Sequences, golds: Sequence[np.ndarray], weights: Floats | None = None,
        verdict: Callable[["Net"], float] | None = None, planned: dict[str, Any] | None = None,
    ) -> "Net":  # fmt: skip
        """`heads` makes them for an encoder's width, and each has its rows of `golds`.

        `planned` has what the task changes in the encoder's plan.
        """
        with hardware.seeded(settings):
            kind = _encoder_class("transformer" if design.is_pretrained else "words")
            encoder = kind.of(design, examples)
            net = cls(encoder, heads(encoder.width)).to(hardware.device())
            known, sizes = net._look_up(examples)
            weights = np.ones(len(sizes), np.float32) if weights is None else weights

            def loss(chosen: Ints) -> Tensor:
                encoded = encoder(examples.take(chosen), known)
                losses = (
                    head.losses(encoded, hardware.tensor(gold[_rows(head, examples, chosen)]))
                    for head, gold in zip(net.heads, golds, strict=True)
                )
                total = cast(Tensor, sum(losses)) @ hardware.tensor(weights[chosen])
                return total / (len(encoded.words) if net.heads[0].by_word else len(chosen))

            plan = encoder.plan._replace(**planned or {})
            plan = plan._replace(rate=design.rate or plan.rate)
            if not design.is_pretrained:
                plan = plan._replace(head_rate=plan.rate)
            net.passes = fitting.fit(
                net, encoder, plan, loss, sizes, settings.seed, design.iterations,
                verdict and (lambda: verdict(net)),
            )  # fmt: skip
        storage.settle(net).encoder.finish()
        return net

    def _look_up(self, sequences: Sequences) -> tuple[Any, Ints]:
        known, counts = self.encoder.look_up(sequences.types)
        return known, np.diff(bounds_of(counts[sequences.tokens])[sequences.bounds])

    def scores(self, sequences: Sequences) -> list[Floats]:
        """Each head's rows. There must be some word."""
        (known, sizes), found = self._look_up(sequences), list[Floats]()
        with torch.no_grad(), hardware.with_memory():
            for chosen in by_length(sizes, hardware.at_once()):
                encoded = self.encoder(sequences.take(chosen), known)
                for place, head in enumerate(self.heads):
                    rows = hardware.array(head(encoded))
                    if place == len(found):
                        count = len(sequences.tokens if head.by_word else sizes)
                        found.append(np.zeros((count, rows.shape[1]), np.float32))
                    found[place][_rows(head, sequences, chosen)] = rows
        return found

    def save(self, folder: Folder) -> None:
        record = {
            "encoder": {"kind": self.encoder.kind, **self.encoder.save(folder)},
            "heads": [{"kind": head.kind, "design": head.design} for head in self.heads],
        }
        folder.put_json("net.json", record, indent=None)
        storage.save(self, folder)

    @classmethod
    def load(cls, folder: Folder) -> "Net":
        record = folder.get_json("net.json")
        require(field(record, "heads", list), "there are no heads")

        def build() -> Net:
            encoder = _encoder_class(record["encoder"]["kind"]).load(record["encoder"], folder)
            return cls(
                encoder, [HEADS[x["kind"]](encoder.width, **x["design"]) for x in record["heads"]]
            )

        net = storage.load(build, folder)
        net.encoder.finish()
        return net


def _rows(head: Head, sequences: Sequences, chosen: Ints) -> Ints:
    return sequences.places(chosen) if head.by_word else chosen
