"""Options that mean the same in every command."""

import runpy
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import spanwright as sw
from spanwright.errors import SpanwrightError, TemplateError
from spanwright.files import check_target
from spanwright.pretrained.sources import ENTAILMENT, HYPOTHESIS

_READING = "Reading files"

Task = Annotated[
    str,
    Argument(
        metavar="TASK",
        help="tag, spans, classify, sense, segment, lemma, dependencies, constituents, "
        "roles, coref, link, pipeline or lm.",
    ),
]
Files = Annotated[list[str], Argument(metavar="FILE...", help="Labelled data.")]
Parser = Annotated[
    str | None, Option(metavar="MODEL", help="roles, coref: carry this model's parser, as of en.")
]
Gold = Annotated[str, Argument(metavar="GOLD", help="A file with the right labels.")]
Label = Annotated[
    str | None,
    Option(
        metavar="COLUMN", help="The labels' column: a header, a CoNLL-U field or a number from 1."
    ),
]
TextColumn = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN",
        help="The column of the text. For classify, two make a pair.",
        rich_help_panel=_READING,
    ),
]
FunctionsFile = Annotated[
    str | None,
    Option("--functions", metavar="FILE.py", help="Your own functions of a word. The file is run."),
]
Encoder = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="transformer: a Hugging Face model or its folder.",
        rich_help_panel="Neural learners",
    ),
]
From = Annotated[
    str | None,
    Option(
        "--from",
        metavar="FORMAT",
        help="conll, conllu, conll2012, jsonl, ptb, brackets, csv, tsv, fasttext, crfsuite, text "
        "(a document a line), paragraphs, whole (one document), label-studio, doccano, prodigy "
        "or brat.",
        rich_help_panel=_READING,
    ),
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="If it is not UTF-8.", rich_help_panel=_READING)
]
Offsets = Annotated[
    str | None,
    Option(
        metavar="UNIT",
        help="What spans' offsets count: codepoints, utf16, bytes or graphemes.",
        rich_help_panel=_READING,
    ),
]
To = Annotated[
    str | None,
    Option(
        metavar="FORMAT",
        help="conll, conllu, conll2012, jsonl, ptb, brackets, csv, tsv, fasttext, crfsuite, text; "
        "html, tree or svg to draw.",
    ),
]
Output = Annotated[
    str, Option("-o", "--output", metavar="FILE", help="Where to write.", show_default=False)
]
Scheme = Annotated[
    str | None,
    Option(metavar="NAME", help="Span tags to write: iob1, iob2, ioe1, ioe2, bioes or bilou."),
]
_FEATURES, _DECODING = "Features", "Decoding"
Features = Annotated[
    str | None,
    Option(
        metavar="FILE",
        help="Feature templates: our own, CRF++'s or Wapiti's.",
        rich_help_panel=_FEATURES,
    ),
]
Vectors = Annotated[
    str | None,
    Option(
        metavar="NAME_OR_FILE",
        help="Word vectors as text, Brown clusters, or a Hugging Face model.",
        rich_help_panel=_FEATURES,
    ),
]
Gazetteer = Annotated[
    list[str] | None,
    Option(
        metavar="FILE",
        help="A phrase on each line, and after a tab its label. May repeat.",
        rich_help_panel=_FEATURES,
    ),
]
Patterns = Annotated[
    list[str] | None,
    Option(metavar="FILE", help="Likewise, regular expressions.", rich_help_panel=_FEATURES),
]
Conditions = Annotated[
    list[str] | None,
    Option(
        metavar="FILE",
        help="classify: rules such as 'spam: free AND NOT meeting'.",
        rich_help_panel=_FEATURES,
    ),
]
Inventory = Annotated[
    str | None,
    Option(
        metavar="FILE", help="sense: a table of word, sense and gloss.", rich_help_panel=_FEATURES
    ),
]
Kb = Annotated[
    str | None,
    Option(
        metavar="FILE",
        help="link: a table or JSONL of id, name, aliases, description and count.",
        rich_help_panel=_FEATURES,
    ),
]
Models = Annotated[
    list[str] | None,
    Option(
        "-m",
        "--model",
        metavar="MODEL",
        help="A file, or a Hugging Face model. Repeat to run several. Default: en.",
    ),
]
_ZERO_SHOT = "Zero-shot labels"
Labels = Annotated[
    str | None,
    Option(
        metavar="A,B",
        help=f"Labels for an entailment model to choose among. Default model: {ENTAILMENT}.",
        rich_help_panel=_ZERO_SHOT,
    ),
]
Hypothesis = Annotated[
    str | None,
    Option(
        metavar="TEXT",
        help=f"What a text of each label entails. Default: '{HYPOTHESIS}'",
        rich_help_panel=_ZERO_SHOT,
    ),
]
Multilabel = Annotated[
    bool,
    Option("--multilabel", help="A text may have any number of them.", rich_help_panel=_ZERO_SHOT),
]
Layers = Annotated[
    list[str] | None,
    Option("--layer", metavar="NAME", help="Load and run only this layer. May repeat."),
]
Recall = Annotated[
    float | None,
    Option(
        metavar="X",
        help="Above 0 finds more spans or corrections, and below 0 surer ones.",
        rich_help_panel=_DECODING,
    ),
]
Once = Annotated[
    list[str] | None,
    Option(
        metavar="TYPE",
        help="At most one of these in a sentence. May repeat.",
        rich_help_panel=_DECODING,
    ),
]
Beam = Annotated[
    int | None,
    Option(
        metavar="N",
        help="Search by a beam of this width. For a parser, 2 is fast and 16 usual.",
        rich_help_panel=_DECODING,
    ),
]
Nbest = Annotated[
    int | None,
    Option(
        metavar="N",
        help="Add the N best labellings of each sentence to JSONL.",
        rich_help_panel=_DECODING,
    ),
]
Force = Annotated[
    str | None,
    Option(
        metavar="COLUMN", help="Labels that tokens must take; _ is none.", rich_help_panel=_DECODING
    ),
]
Forbid = Annotated[
    str | None,
    Option(metavar="COLUMN", help="Labels that they must not take.", rich_help_panel=_DECODING),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]


def load_functions(path: str | None) -> dict[str, Callable[[str], object]]:
    """The functions that a Python file defines or imports."""
    if path is None:
        return {}
    try:
        names = runpy.run_path(path)
    except Exception as error:
        raise TemplateError(f"{path}: running this file failed: {error!r}.") from error
    return {name: value for name, value in names.items() if callable(value)}


def load_models(
    names: list[str] | None, functions: str | None, layers: list[str] | None = None,
    labels: str | None = None, hypothesis: str | None = None, multilabel: bool = False,
) -> "sw.Model":  # fmt: skip
    if labels is None and (hypothesis is not None or multilabel):
        raise SpanwrightError("--hypothesis and --multilabel are for zero-shot. Add --labels A,B.")
    own, wanted = load_functions(functions), layers and ",".join(layers).split(",")
    if wanted and names and names[1:]:
        raise SpanwrightError("--layer chooses among the layers of one model. Give one -m.")
    names = names or ["en" if labels is None else ENTAILMENT]
    model = sw.Model.chain(*(sw.load(x, layers=wanted, functions=own) for x in names))
    if labels is None:
        return model
    return model.zero_shot(labels.split(","), hypothesis=hypothesis, multilabel=multilabel)


ReportFile = Annotated[
    str | None, Option(metavar="FILE.html", help="Also write a report, with the errors explained.")
]


def check_output(output: str, inputs: list[str | None], is_model: bool = False) -> None:
    """Refuse, before any work, an output that cannot be written or would destroy data."""
    target = Path(output)
    if output == "-" and not is_model:
        return
    if output == "-" or target.is_dir():
        raise SpanwrightError(f"{output}: this is not a file's name. Give one after -o.")
    check_target(output, inputs, labelled=is_model)
    if not target.is_file():
        return
    if (
        is_model
        and target.stat().st_size
        and not ({".sw", ".arpa"} & {*target.suffixes[-2:]} or zipfile.is_zipfile(target))
    ):
        raise SpanwrightError(
            f"{output}: this file exists, and is not a model. Choose another name, or remove it."
        )
