"""The bundled English model's entities: UNER, and open texts that a fine-tuned RoBERTa labels."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from en_coref import GENRES

import spanwright as sw
from spanwright.arrays import bounds_of
from spanwright.features.scorer import Scorer
from spanwright.teaching.lesson import Lesson

CREDITS = [
    "Entities: Universal NER English EWT, by Mayhew, Blevins and others (2024); CC BY-SA 4.0.",
    "More entities were model-labelled by RoBERTa base (Liu and others, 2019; MIT), fine-tuned on "
    "that data, in sentences from: Wikipedia Homograph Data, by Gorman, Mazovetskiy and Nikolaev "
    "(2018), Apache 2.0, with Wikipedia's text; GoEmotions, by Demszky and others (2020), CC BY "
    "4.0; the CC BY and CC BY-SA genres of GUM, by Zeldes (2017); FrameNet 1.7, by Baker, Fillmore "
    "and ICSI Berkeley, CC BY 3.0; WNUT 2017, by Derczynski, Nichols, van Erp and Limsopatham, CC "
    "BY 4.0; and the tweets of Gimpel and others (2011) and Owoputi and others (2012), CC BY 3.0.",
]
WORK = Path(__file__).parent.parent / "build"  # The teacher and its labels outlast a run here.
UNER = "uner-english-ewt/{}.iob2.gz"
FEATURES = 70_000  # As many as the gold data alone gives, so that it is as fast
WORDS = 400_000  # Twice as many score no better on the dev split.
# Only corpora whose terms allow a CC BY-SA model. None holds text of the English Web Treebank.
TEXTS = {
    "wikipedia-homographs": ("{}.tsv.gz", "train"),
    "goemotions": ("{}.jsonl.gz", "train dev test"),
    "gum": ("{}.conllu.gz", "train"),
    "framenet": ("{}.jsonl.gz", "train"),
    "wnut17": ("{}.conll.gz", "train dev"),
    "twitter-pos": ("{}.conll.gz", "train dev test daily547"),
}


def texts(data: Path) -> Iterator[sw.Doc]:
    for corpus, (name, splits) in TEXTS.items():
        column = "sentence" if corpus == "wikipedia-homographs" else None
        for split in splits.split():
            for doc in sw.stream(data / corpus / name.format(split), text_column=column):
                if corpus == "gum" and doc.fields["newdoc id"].split("_")[1] not in GENRES:
                    continue
                if "[NAME]" not in doc.text and "[RELIGION]" not in doc.text:  # GoEmotions' masks
                    yield doc


def teach(data: Path, vectors: sw.Embeddings, **options: Any) -> Lesson:
    """The first run fine-tunes the teacher and labels the text, in half an hour on one core."""
    gold, dev, test = (data / UNER.format(split) for split in ("train", "dev", "test"))
    teacher = WORK / "roberta-uner.sw"
    if not teacher.exists():
        WORK.mkdir(exist_ok=True)
        sw.train("spans", gold, dev=dev, encoder="FacebookAI/roberta-base").save(teacher)
    options = {"most": WORDS, "vectors": vectors, "keep": WORK} | options
    # Naming the test data keeps its sentences out of the raw text.
    return sw.teach(teacher, texts(data), gold=gold, dev=dev, test=test, **options)


def slim(model: sw.Model, most: int = FEATURES) -> None:
    """Keep the features with the largest weights."""
    layer = model.annotators["spans"].model
    scorer, table = layer.scorer, layer.scorer.table
    count, sizes, labels, values = scorer.weights
    owners = np.arange(len(sizes)).repeat(sizes)
    strength = np.bincount(owners, values * values, len(sizes))
    strength[: len(table.templates)] = np.inf  # The rows for unknown features
    kept = strength >= np.sort(strength)[-most]
    parts = np.split(kept[len(table.templates) :], bounds_of(map(len, table.features))[1:-1])
    table = table._replace(features=[x[y] for x, y in zip(table.features, parts, strict=True)])
    weights = type(scorer.weights)(count, sizes[kept], labels[kept[owners]], values[kept[owners]])
    layer.scorer = Scorer(scorer.plan, table, weights, scorer.vector_weights)


def train(data: Path, vectors: sw.Embeddings, credits: list[str]) -> sw.Model:
    model = teach(data, vectors, credits=[*CREDITS, *credits]).student
    slim(model)
    model.info["dev_score"] = sw.evaluate(model, data / UNER.format("dev")).score
    return model
