"""Rebuild the bundled English model: python scripts/build_en.py DATA_FOLDER

The folder holds ud-english-ewt/{train,dev}.conllu.gz and uner-english-ewt/{train,dev}.iob2.gz.
It needs the extra [vectors], and downloads roberta-base.
"""

import sys
from pathlib import Path

import spanwright as sw

EWT = (
    "Tags: UD English EWT 2.16, by Silveira, Dozat, de Marneffe, Bowman, Connor, Bauer, Manning, "
    "Schuster, Schneider and others; annotations © Stanford University, CC BY-SA 4.0."
)
UNER = "Entities: Universal NER English EWT, by Mayhew, Blevins and others (2024); CC BY-SA 4.0."
ROBERTA = "Word vectors: the input embeddings of RoBERTa base, by Liu and others (2019); MIT."
LICENCE = "This model is shared under CC BY-SA 4.0."
TARGET = Path(__file__).parent.parent / "src/spanwright/models/en.sw"


def build(data: Path) -> sw.Model:
    ewt, uner = data / "ud-english-ewt", data / "uner-english-ewt"
    train, dev = sw.read(ewt / "train.conllu.gz"), sw.read(ewt / "dev.conllu.gz")
    vectors = sw.read_vectors("FacebookAI/roberta-base")  # Read once, and so stored once
    taggers = [
        sw.train("tag", train, dev=dev, label=x, vectors=vectors, credits=[EWT])
        for x in ("upos", "xpos")
    ]
    entities = sw.train(
        "spans",
        uner / "train.iob2.gz",
        dev=uner / "dev.iob2.gz",
        vectors=vectors,
        credits=[UNER, ROBERTA, LICENCE],
    )
    return sw.Model.chain(*taggers, entities)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    model = build(Path(sys.argv[1]))
    model.save(TARGET)
    for layer in model.layers:
        print(f"{layer}: dev score {model[layer].info['dev_score']:.2f}")
    print(f"{TARGET.name}: {TARGET.stat().st_size / 1e6:.1f} MB")
