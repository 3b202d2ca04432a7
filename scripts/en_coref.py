"""The bundled English model's coreference, from the genres of OntoGUM whose terms allow it."""

from pathlib import Path

import spanwright as sw

GUM = (
    "Coreference: OntoGUM, by Zhu, Pradhan and Zeldes (2021), from GUM 11.1, by Zeldes (2017) and "
    "the Georgetown annotators; annotations CC BY 4.0. Only the academic, court, news and "
    "interview texts (CC BY) and the biographies and travel guides (CC BY-SA) were used."
)
GENRES = ("academic", "court", "news", "interview", "bio", "voyage")


def train(data: Path, en: sw.Model) -> sw.Model:
    """It reads the dependency parser of `en`, which a chain of the two stores once."""
    docs, dev = (
        [
            doc
            for doc in sw.stream(data / f"gum/{split}.ontogum.conllu.gz")
            if doc.fields["newdoc id"].split("_")[1] in GENRES
        ]
        for split in ("train", "dev")
    )
    return sw.train("coref", docs, dev=dev, parser=en, credits=[GUM])
