"""Rebuild the bundled English model: python scripts/build_en.py DATA_FOLDER

The folder holds the train and dev splits of ud-english-ewt (.conllu.gz), propbank-ewt (.ptb.gz)
and uner-english-ewt (.iob2.gz).
It needs the extra [vectors], and downloads roberta-base.
"""

import sys
from pathlib import Path

import spanwright as sw

EWT = (
    "Words, tags, lemmas and dependencies: UD English EWT 2.16, by Silveira, Dozat, de Marneffe, "
    "Bowman, Connor, Bauer, Manning, Schuster, Schneider and others; annotations © Stanford "
    "University, CC BY-SA 4.0."
)
PROPBANK = (
    "Constituents: PropBank's release of EWT, by Palmer, O'Gorman, Pradhan and others; trees by "
    "Bies, Mott, Warner and Kulick; CC BY-SA 4.0."
)
UNER = "Entities: Universal NER English EWT, by Mayhew, Blevins and others (2024); CC BY-SA 4.0."
ROBERTA = "Word vectors: the input embeddings of RoBERTa base, by Liu and others (2019); MIT."
LICENCE = "This model is shared under CC BY-SA 4.0."
TARGET = Path(__file__).parent.parent / "src/spanwright/models/en.sw"


def build(data: Path) -> sw.Model:
    vectors = sw.read_vectors("FacebookAI/roberta-base")  # Read once, and so stored once
    parts = [
        sw.train(
            task, data / files.format("train"), dev=data / files.format("dev"), vectors=vectors,
            credits=credits,
        )
        for task, files, credits in (
            ("pipeline", "ud-english-ewt/{}.conllu.gz", [EWT]),
            ("constituents", "propbank-ewt/{}.ptb.gz", [PROPBANK]),
            ("spans", "uner-english-ewt/{}.iob2.gz", [UNER, ROBERTA, LICENCE]),
        )
    ]  # fmt: skip
    return sw.Model.chain(*parts)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    model = build(Path(sys.argv[1]))
    model.save(TARGET)
    for layer in "dependencies", "constituents", "spans":
        print(f"{layer}: dev score {model[layer].info['dev_score']:.2f}")
    print(f"{TARGET.name}: {TARGET.stat().st_size / 1e6:.1f} MB")
