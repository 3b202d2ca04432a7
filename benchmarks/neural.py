"""Neural learners: their scores, and speed beside pytorch-crf and Transformers' Trainer."""

import argparse
import time
from functools import partial
from pathlib import Path

import classifiers
from corpora import CORPORA, Split
from timing import alternate, heading, row, seconds

import spanwright as sw

ROBERTA = "FacebookAI/roberta-base"
RUNS = [
    ("ewt-upos", {"learner": "bilstm"}),
    ("ewt-upos", {"learner": "bilstm", "vectors": ROBERTA}),
    ("ewt-upos", {"encoder": ROBERTA, "iterations": 1}),
    ("uner", {"encoder": ROBERTA}),
    *(("trec-6", {"learner": name}) for name in ("average", "cnn", "bigru")),
    ("trec-6", {"learner": "bilstm", "pooling": "attention"}),
    ("trec-6", {"encoder": ROBERTA}),
]


def run(data: Path, name: str, options: dict) -> sw.Model:
    """Times are of the CPU, on one thread."""
    if name in CORPORA:
        task, splits = CORPORA[name].task, ("train", "dev", "test")
        train, dev, test = (CORPORA[name].read(data, x)[:2] for x in splits)
    else:
        task, dev = "classify", None
        train, test = (classifiers.read(data, name, x) for x in ("train", "test"))
    started = time.process_time()
    model = sw.train(task, *train, dev=dev, threads=1, **options)
    trained = time.process_time()
    score = sw.evaluate(model, *test).score
    words = sum(len(x.split() if isinstance(x, str) else x) for x in test[0])
    row(
        name, "`" + " ".join(f"--{key} {value}" for key, value in options.items()) + "`",
        f"**{score:.2f}**", f"{trained - started:,.0f} s",
        f"{words / (time.process_time() - trained):,.0f}",
    )  # fmt: skip
    return model


def nets(options: argparse.Namespace, scratch: Path) -> None:
    heading("Corpus", "Options", "Score", "Training", "Words/s")
    for name, chosen in RUNS:
        run(options.data, name, chosen)


def crf_layer(options: argparse.Namespace, scratch: Path) -> None:
    """Batches of 32 sequences, whose lengths lie between half the longest and the longest."""
    import torch
    import torchcrf

    from spanwright.neural import CRF

    heading("Labels", "Length", "Loss and backward, ms", "Faster", "Decoding, ms", "Faster")
    for size, length in (9, 20), (17, 40), (49, 40), (17, 200):
        torch.manual_seed(0)
        layers = CRF(size), torchcrf.CRF(size, batch_first=True)
        torch.nn.init.uniform_(layers[0].transitions, -0.1, 0.1)  # As the peer starts
        scores = torch.randn(32, length, size, requires_grad=True)
        labels = torch.randint(size, (32, length))
        mask = torch.arange(length) < torch.randint(length // 2, length + 1, (32, 1))

        def learn(layer, given=(scores, labels, mask)) -> None:
            for _ in range(20):
                layer(*given).sum().backward()

        @torch.no_grad()
        def decode(layer, given=(scores, mask)) -> None:
            for _ in range(20):
                layer.decode(*given)

        cells = []
        for work in learn, decode:
            a, b = alternate(*(partial(seconds, work, layer) for layer in layers))
            cells += f"{50 * a:.2f}; {50 * b:.1f}", f"**{b / a:.0f}x**"
        row(str(size), str(length), *cells)


def _with_trainer(split: Split, folder: Path, tuned: bool) -> None:
    """As its guide to token classification does. Tuned, it also does what we do for speed."""
    import transformers as hf

    names = sorted({tag for tags in split.labels for tag in tags})
    tokenizer = hf.AutoTokenizer.from_pretrained(ROBERTA, add_prefix_space=True)
    model = hf.AutoModelForTokenClassification.from_pretrained(ROBERTA, num_labels=len(names))
    model.get_input_embeddings().requires_grad_(not tuned)
    encoded, rows = tokenizer(split.words, is_split_into_words=True), []
    for number, tags in enumerate(split.labels):
        owners = encoded.word_ids(number)
        labels = [
            -100 if word in (None, before) else names.index(tags[word])
            for word, before in zip(owners, [None, *owners], strict=False)
        ]
        rows.append({"input_ids": encoded["input_ids"][number], "labels": labels})
    arguments = hf.TrainingArguments(
        folder, num_train_epochs=1, per_device_train_batch_size=32, use_cpu=True, bf16=tuned,
        train_sampling_strategy="group_by_length" if tuned else "random", save_strategy="no",
        report_to="none", disable_tqdm=True,
    )  # fmt: skip
    trainer = hf.Trainer(model, arguments, hf.DataCollatorForTokenClassification(tokenizer), rows)
    trainer.remove_callback(hf.PrinterCallback)
    trainer.train()


def fine_tuning(options: argparse.Namespace, scratch: Path) -> None:
    """One pass over the first sentences of EWT, with loading. Batches hold about as many pieces."""
    words, labels, _ = CORPORA["ewt-upos"].read(options.data, "train")
    split = Split(words[:480], labels[:480], None)
    ours = partial(sw.train, "tag", encoder=ROBERTA, iterations=1, threads=1)
    ours(words[:2], labels[:2])  # Imports, and reads the model into the disk's cache.
    times = {
        "Spanwright": seconds(ours, *split[:2]),
        "Trainer, with bfloat16, batches by length and fixed embeddings": seconds(
            _with_trainer, split, scratch, True
        ),
        "Trainer, by default": seconds(_with_trainer, split, scratch, False),
    }
    heading(f"{split.size:,} words", "Seconds", "Slower")
    for name, taken in times.items():
        row(name, f"{taken:.0f}", f"{taken / times['Spanwright']:.2f}x")
