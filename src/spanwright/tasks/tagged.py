"""A tagger that another annotator reads, and carries with it."""

from typing import Any

import numpy as np

from spanwright.arrays import Ids
from spanwright.features.templates import Functions
from spanwright.modelfile import Folder, require
from spanwright.tasks.batch import Batch
from spanwright.tasks.network import Inputs
from spanwright.tasks.sequence import SequenceAnnotator
from spanwright.tasks.tag import Tagger


def tag_ids(tagger: SequenceAnnotator, inputs: Inputs) -> Ids:
    """Each word's position in `tagger.states`."""
    return np.concatenate([tagger.best_path(x, keep=False) for x in tagger.scores(inputs)])


def batch_tags(tagger: SequenceAnnotator, batch: Batch) -> Ids:
    """The same, found once for each batch however many annotators read it."""
    if tagger.key not in batch.shared:
        batch.shared[tagger.key] = tag_ids(
            tagger, Inputs(batch.words, batch.bounds, batch.doc_bounds)
        )
    ids: Ids = batch.shared[tagger.key]
    return ids


def save_tagger(tagger: SequenceAnnotator, folder: Folder) -> dict[str, Any]:
    """Its weights are stored once, however many annotators carry it."""
    return {"layer": tagger.layer, **tagger.save(folder)}


def load_tagger(record: dict[str, Any], folder: Folder, functions: Functions, where: str) -> Tagger:
    tagger = Tagger.load(record, folder, functions, where)
    require(not tagger.columns, "a tagger that is carried reads only words")
    return tagger
