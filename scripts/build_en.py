"""Rebuild the bundled English model: python scripts/build_en.py DATA_FOLDER

The folder holds the train and dev splits of ud-english-ewt (.conllu.gz), propbank-ewt
(.gold_conll.gz), uner-english-ewt (.iob2.gz) and gum (.ontogum.conllu.gz), UNER's test split,
and the raw texts that en_spans.py lists. It needs the extras [vectors] and [neural], and downloads
roberta-base.
"""

import io
import sys
import zipfile
from pathlib import Path

import en_coref
import en_spans
import numpy as np

import spanwright as sw
from spanwright.features.scorer import Scorer
from spanwright.formats import Reading
from spanwright.jobs import roles, treebanks
from spanwright.learn.problem import Settings
from spanwright.roles.labelling import USUAL
from spanwright.tasks.parser import Parser

EWT = (
    "Words, tags, lemmas and dependencies: UD English EWT 2.16, by Silveira, Dozat, de Marneffe, "
    "Bowman, Connor, Bauer, Manning, Schuster, Schneider and others; annotations © Stanford "
    "University, CC BY-SA 4.0."
)
PROPBANK = (
    "Constituents and roles: PropBank's release of EWT, by Palmer, O'Gorman, Pradhan and others; "
    "trees by Bies, Mott, Warner and Kulick; CC BY-SA 4.0."
)
ROBERTA = "Word vectors: the input embeddings of RoBERTa base, by Liu and others (2019); MIT."
LICENCE = "This model is shared under CC BY-SA 4.0."
TARGET = Path(__file__).parent.parent / "src/spanwright/models/en.sw"
SMALLEST = 8 / 64


def slim(parser: Parser) -> None:
    """Drop the small weights of the parser's largest tagger, which change no score."""
    layer = parser.lexicon.taggers[-1].model
    scorer, (count, sizes, labels, values) = layer.scorer, layer.scorer.weights
    kept = np.abs(values) >= SMALLEST
    owners = np.arange(len(sizes)).repeat(sizes)[kept]
    sizes = np.bincount(owners, minlength=len(sizes)).astype(np.uint16)
    weights = type(scorer.weights)(count, sizes, labels[kept], values[kept])
    layer.scorer = Scorer(scorer.plan, scorer.table, weights, scorer.vector_weights)


def meaning(data: Path, vectors: sw.Embeddings) -> list[sw.Model]:
    """Constituents and roles, on one parser that reads one way, to stay small."""
    docs, dev = (sw.read(data / f"propbank-ewt/{x}.gold_conll.gz") for x in ("train", "dev"))
    training = roles.Training(docs, Settings.of(0, None), "one-way", vectors=vectors)
    model = training.model(schedule=USUAL._replace(step=1 / 32), credits=[PROPBANK])
    parsing = model.annotators["roles"].reader.parsing
    slim(parsing.parser)
    model.info["dev_score"] = sw.evaluate(model, dev).score
    parsing.info["dev_score"] = treebanks.evaluate(parsing, dev, None, Reading()).score
    return [sw.Model(model.tokenizer, [parsing]), model]


def build(data: Path) -> sw.Model:
    vectors = sw.read_vectors("FacebookAI/roberta-base")  # Read once, and so stored once
    train, dev = (data / f"ud-english-ewt/{x}.conllu.gz" for x in ("train", "dev"))
    pipeline = sw.train("pipeline", train, dev=dev, vectors=vectors, credits=[EWT])
    entities = en_spans.train(data, vectors, [ROBERTA, LICENCE])
    slim(pipeline.annotators["dependencies"].parser)
    pipeline.info["dev_score"] = sw.evaluate(pipeline, dev).score
    coreference = en_coref.train(data, pipeline)
    return sw.Model.chain(pipeline, *meaning(data, vectors), coreference, entities)


def pack(model: sw.Model) -> None:
    """Save it with slower and better compression than usual."""
    model.save(TARGET)
    saved = io.BytesIO(TARGET.read_bytes())
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(TARGET, "w") as new:
        for member in old.infolist():
            new.writestr(member, old.read(member), zipfile.ZIP_DEFLATED, compresslevel=7)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    model = build(Path(sys.argv[1]))
    pack(model)
    for layer in "dependencies", "constituents", "roles", "coref", "spans":
        print(f"{layer}: dev score {model[layer].info['dev_score']:.2f}")
    print(f"{TARGET.name}: {TARGET.stat().st_size / 1e6:.1f} MB")
