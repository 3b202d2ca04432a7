"""Pretrained annotators: how far they agree with Transformers' own results, in float32."""

import argparse
from pathlib import Path

import numpy as np
import torch
from corpora import CORPORA
from timing import heading, row
from transformers import AutoModelForTokenClassification, AutoTokenizer, pipeline

import spanwright as sw
from spanwright import schemes
from spanwright.pretrained.sources import ENTAILMENT

NER = "dslim/bert-base-NER"
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def spans(sentences: list[list[str]]) -> set:
    found = (schemes.decode(tags, np.array([0, len(tags)])).listed() for tags in sentences)
    return {(number, span) for number, some in enumerate(found) for span in some}


def entities(data: Path) -> None:
    sentences, model = CORPORA["uner"].read(data, "dev")[0][::7], sw.load(NER)
    tokenizer = AutoTokenizer.from_pretrained(NER)
    body = AutoModelForTokenClassification.from_pretrained(NER)

    @torch.no_grad()
    def tags(words: list[str]) -> list[str]:
        given = tokenizer(words, is_split_into_words=True, return_tensors="pt")
        best, owners = body(**given).logits[0].argmax(dim=1).tolist(), given.word_ids()
        return [body.config.id2label[best[owners.index(n)]] for n in range(len(words))]

    ours, theirs = spans(model.predict(sentences)), spans(list(map(tags, sentences)))
    same = f"{len(ours & theirs)} of its {len(theirs)} spans; {len(ours - theirs)} others"
    row(NER, f"{len(sentences)} UNER sentences", same, "")


def labels(name: str, texts: list[str], own: list[str] | None = None) -> None:
    model = sw.load(name, labels=own)
    if own:
        found = pipeline("zero-shot-classification", name)(texts, own)
        scores = [dict(zip(x["labels"], x["scores"], strict=True)) for x in found]
    else:
        found = pipeline("text-classification", name)(texts, top_k=None)
        scores = [{x["label"]: x["score"] for x in some} for some in found]
    ours, theirs = model.marginals(texts), np.array([[x[k] for k in model.labels] for x in scores])
    same = f"{(ours.argmax(axis=1) == theirs.argmax(axis=1)).sum()} labels"
    row(name, f"{len(texts)} SST-2 sentences", same, f"{abs(ours - theirs).max():.3f}")


def pretrained(options: argparse.Namespace, scratch: Path) -> None:
    data = options.data
    texts = [doc.text for doc in sw.read(data / "sst2/dev.csv.gz")]
    heading("Model", "Input", "The same", "Largest difference in probability")
    entities(data)
    labels(SENTIMENT, texts[:150])
    labels(ENTAILMENT, texts[:20], ["positive", "negative"])
