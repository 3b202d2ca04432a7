"""A biaffine head for arcs and their relations, after Dozat and Manning (2017).

A sentence's root is its own head, as in decode/spanning.py.
"""

import numpy as np
import torch
from torch import Tensor, nn

from spanwright.arrays import Floats, Ints
from spanwright.neural.encoder import Encoded, mask_of
from spanwright.neural.hardware import array, tensor
from spanwright.neural.heads import Head, blank, sums

_ARC, _RELATION, _DROPOUT = 256, 64, 0.15
_REACHES = np.array([1, 2, 3, 4, 5, 7, 10, 15, 25])  # Where each class of distances begins
_DISTANCES = 2 * len(_REACHES) + 1
# A word's row: as a dependent and as a head, for arcs and then for relations; and its distances
_PARTS = [_ARC, _ARC, _RELATION, _RELATION, _DISTANCES]


def _classes(distances: Ints) -> Tensor:
    """Of the distances from words to their heads. The middle one is the root's."""
    return tensor(
        len(_REACHES) + np.sign(distances) * _REACHES.searchsorted(abs(distances), "right")
    )


class ArcHead(Head):
    """A word's row holds vectors, from which any arc can be scored. `size` counts the relations.

    A row of gold has the word's head within its sentence, and its relation.
    """

    kind, by_word = "arcs", True

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.size, self.design = size, {"size": size}
        self.hidden = nn.Sequential(
            nn.Linear(width, 2 * _ARC + 2 * _RELATION), nn.LeakyReLU(0.1), nn.Dropout(_DROPOUT)
        )
        self.attachment = blank(_ARC, _ARC + _DISTANCES)
        self.output = blank((_RELATION + 1) ** 2 + _DISTANCES, size)

    def forward(self, encoded: Encoded) -> Tensor:
        dependent, rest = self.hidden(encoded.words).tensor_split([_ARC], dim=1)
        sought, distances = self.attachment(dependent).tensor_split([_ARC], dim=1)
        return torch.cat([sought / _ARC**0.5, rest, distances], dim=1)

    def _arcs(self, rows: Tensor) -> Tensor:
        """From (sentences, n, row) to (sentences, n dependents, n heads)."""
        sought, offered, _, _, distances = torch.split(rows, _PARTS, dim=2)
        places = np.arange(rows.shape[1])
        classes = _classes(places - places[:, None]).expand(len(rows), -1, -1)
        is_arc = tensor(places != places[:, None])
        return sought @ offered.mT * is_arc + distances.gather(2, classes)

    def _relations(self, rows: Tensor, above: Tensor, distances: Ints) -> Tensor:
        dependent, head = (
            nn.functional.pad(torch.split(x, _PARTS, dim=1)[part], (0, 1), value=1)
            for x, part in ((rows, 2), (above, 3))
        )
        pairs = (dependent[:, :, None] * head[:, None]).flatten(1)
        far = nn.functional.one_hot(_classes(distances), _DISTANCES)
        scores: Tensor = self.output(torch.cat([pairs, far], dim=1))
        return scores

    def losses(self, encoded: Encoded, gold: Tensor) -> Tensor:
        rows, lengths, (heads, relations) = self(encoded), encoded.sequences.lengths, gold.T
        mask = mask_of(lengths)
        places = tensor(np.flatnonzero(mask))
        padded = rows.new_zeros(mask.size, rows.shape[1]).index_copy(0, places, rows)
        arcs = self._arcs(padded.view(*mask.shape, -1)).masked_fill(
            tensor(~mask[:, None]), -torch.inf
        )
        distances = heads.cpu().numpy() - mask.nonzero()[1]
        above = rows.index_select(0, tensor(np.arange(len(rows)) + distances))
        surprise = nn.CrossEntropyLoss(reduction="none")
        each = surprise(arcs.flatten(0, 1).index_select(0, places), heads)
        return sums(each + surprise(self._relations(rows, above, distances), relations), lengths)

    @torch.no_grad()
    def arc_scores(self, rows: Floats) -> Floats:
        """(dependents, heads), from the rows of one sentence."""
        return array(self._arcs(tensor(rows[None]))[0])

    @torch.no_grad()
    def relation_scores(self, rows: Floats, words: Ints, heads: Ints) -> Floats:
        """(words, relations), for some words of a sentence under these heads."""
        return array(self._relations(tensor(rows[words]), tensor(rows[heads]), heads - words))
