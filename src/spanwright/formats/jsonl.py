"""JSON Lines: one object for each document, with character spans or with lists of tags."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np

from spanwright.doc import (
    COREF,
    CORRECTIONS,
    LINKS,
    TAG_NAMES,
    TEXT_NAMES,
    Doc,
    SpanLayer,
    align,
    find_name,
    pairs,
)
from spanwright.errors import CorpusError, choices, counted, quoted
from spanwright.formats import bracketed, json_frames
from spanwright.formats.blocks import comments
from spanwright.formats.conll import is_unnamed
from spanwright.formats.offsets import in_code_points, whole
from spanwright.formats.options import Reading, Writing
from spanwright.trees import Tree

_SPAN_FIELDS = ("start", "end", "label", "score")
_SPAN_LAYERS = ("entities", "senses", CORRECTIONS, COREF, LINKS)
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def recognises(head: list[str]) -> bool:
    return next((line for line in head if line.strip()), "").lstrip()[:2] in ('{"', "{}")


def records(lines: Iterable[str], source: str) -> Iterator[tuple[int, Any]]:
    """The number and the value of each line that is not blank."""
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        where = f"{source}:{number}"
        try:
            record = json.loads(line.lstrip("\ufeff"), strict=False)
        except (ValueError, RecursionError) as error:
            problem = (
                f"{error.msg.lower()} at character {error.colno}"
                if isinstance(error, json.JSONDecodeError)
                else "too deeply nested, or too long a number"
            )
            raise CorpusError(
                f"{where}: this is not JSON ({problem}). Write one whole object on each line."
            ) from None
        yield number, record


def read(head: list[str], rest: Iterator[str], source: str, options: Reading) -> Iterator[Doc]:
    for number, record in records(chain(head, rest), source):
        doc = from_record(record, f"{source}:{number}", options)
        doc.source, doc.line = source, number
        yield doc


def _is_list_of(value: object, kind: type) -> bool:
    return isinstance(value, list) and set(map(type, value)) <= {kind}


def from_record(record: object, where: str, options: Reading) -> Doc:
    """The Doc that a JSON object describes. Fields that mean nothing to us go in `meta`."""
    if not isinstance(record, dict):
        raise CorpusError(
            f'{where}: expected an object such as {{"text": "..."}}, but found {quoted(record)}. '
            "Write one object on each line, with no list around them."
        )
    fields = dict(record)
    key = "tokens" if "tokens" in fields else "words"
    parsed = _parsed(fields, where)
    if parsed and key not in fields:
        fields = {key: parsed.words, **parsed.token_layers, **fields}
    text_field = _text_field(fields, key, options, where)
    text = fields.pop(text_field) if isinstance(fields.get(text_field), str) else None
    if _is_list_of(fields.get(key), str):
        doc = _tokenised(text, fields.pop(key), fields, where)
    elif text is None:
        found = ", ".join(f"{quoted(k)}: {quoted(v, 20)}" for k, v in list(record.items())[:8])
        raise CorpusError(
            f'{where}: a document needs "text" (a string) or "tokens" (a list of strings), but '
            f"this one has {found or 'no fields'}. Rename a field, or name it with --text-column."
        )
    else:
        doc = Doc(text)
    if parsed:
        _add_trees(doc, parsed, where)
    for name in list(fields):
        is_ours = name.rstrip("0123456789") == "spans"
        if is_ours or (name in _SPAN_LAYERS and _look_like_spans(fields[name])):
            if fields[name] and text is None:
                raise CorpusError(
                    f'{where}: "{name}" counts characters, but there is no "text". Add the text, '
                    'or give a tag for each token in "tags".'
                )
            doc.span_layers[name] = _span_layer(fields.pop(name), doc.text, where, options.offsets)
    if text is not None and json_frames.recognises(fields.get("frames")):
        as_layer = partial(_span_layer, text=text, where=where, unit=options.offsets)
        doc.frame_layer = json_frames.read(fields.pop("frames"), where, as_layer)
    doc.meta, doc.text_field = fields, text_field
    return doc


def _parsed(fields: dict[str, Any], where: str) -> Doc | None:
    """A Doc of the field "trees", which is taken out, if that holds bracketed trees."""
    texts = fields.get("trees")
    if not (texts and _is_list_of(texts, str) and texts[0].lstrip().startswith(("(", "["))):
        return None
    try:
        return bracketed.to_doc([Tree.parse(text) for text in fields.pop("trees")])
    except CorpusError as error:
        raise CorpusError(f'{where}: in "trees", {error}') from None


def _add_trees(doc: Doc, parsed: Doc, where: str) -> None:
    if not bracketed.same_words(parsed.words, doc.words):
        raise CorpusError(
            f'{where}: the words of "trees" are not the "tokens". Give a tree for each sentence.'
        )
    if len(parsed.trees or ()) > 1 and not all(tree.bare().children for tree in parsed.trees or ()):
        raise CorpusError(f'{where}: one of the "trees" has no words. Remove it.')
    doc.trees, doc.bounds = parsed.trees, parsed.bounds


def _text_field(fields: dict[str, Any], words: str, options: Reading, where: str) -> str:
    if options.text is None and (words in fields or ("text" in fields and not options.usual_text)):
        return "text"
    texts = [name for name, value in fields.items() if isinstance(value, str)]
    for wanted in [options.text] if options.text else (*options.usual_text, *TEXT_NAMES):
        if name := find_name(wanted, texts):
            return name
    if options.text:
        raise CorpusError(
            f"{where}: there is no text in {quoted(options.text)}. {choices(options.text, texts)}"
        )
    return "text"


def _tokenised(text: str | None, words: list[str], fields: dict[str, Any], where: str) -> Doc:
    """A Doc of these words, with the fields that describe them taken out of `fields`."""
    doc = Doc.from_sentences([(words, None)])
    if text is not None:
        given = _integers(fields.get("offsets"), (len(words), 2))
        if given is not None and not _in_order(given, len(text)):
            given = None
        found = align(text, words)
        if given is None and found is None:
            raise CorpusError(
                f'{where}: "tokens" do not spell out "text". Correct them, remove one of the '
                'two, or give the start and end of each token in "offsets".'
            )
        if given is not None:
            del fields["offsets"]
        doc.text, doc.offsets = text, pairs(found or []) if given is None else given
    if isinstance(sentences := fields.get("sentences"), list):
        ranges = _integers(sentences, (len(sentences), 2))
        if ranges is not None and _tile(ranges, len(words)):
            doc.bounds = np.append(0, ranges[:, 1])
            del fields["sentences"]
    if isinstance(multiwords := fields.get("multiwords"), list):
        ranges = _integers(multiwords, (len(multiwords), 2))
        if ranges is not None and _in_order(ranges.reshape(-1, 1).repeat(2, 1), len(words)):
            doc.multiwords = ranges[ranges[:, 1] - ranges[:, 0] > 1]
            del fields["multiwords"]
    for name, values in list(fields.items()):
        if _is_list_of(values, str) and len(values) == len(words) and (words or name in TAG_NAMES):
            doc.token_layers[name] = fields.pop(name)
        elif name in TAG_NAMES and isinstance(values, list) and len(values) != len(words):
            raise CorpusError(
                f'{where}: "{name}" has {counted(len(values), "value")}, but there are '
                f"{counted(len(words), 'token')}. Give one for each token."
            )
    for name in doc.token_layers:
        values = fields.get(f"{name}_scores")
        if _is_list_of(values, float) and len(values or ()) == len(words):
            doc.token_scores[name] = np.array(fields.pop(f"{name}_scores"))
    return doc


def _integers(value: object, shape: tuple[int, int]) -> np.ndarray | None:
    with suppress(ValueError, OverflowError):
        array = np.zeros(shape, np.int64) if value == [] and not shape[0] else np.array(value)
        if array.shape == shape and array.dtype == np.int64:
            return array
    return None


def _in_order(offsets: np.ndarray, length: int) -> bool:
    steps = np.diff(offsets, axis=0, prepend=0, append=length)
    return bool((steps >= 0).all() and (offsets[:, 0] <= offsets[:, 1]).all())


def _tile(ranges: np.ndarray, length: int) -> bool:
    starts, ends = ranges.T
    return [0, *ends] == [*starts, length] and bool((starts < ends).all())


def _look_like_spans(value: object) -> bool:
    return isinstance(value, list) and all(
        (isinstance(item, dict) and "start" in item and "label" in item)
        or (isinstance(item, list) and len(item) == 3)
        for item in value
    )


def _span_layer(items: object, text: str, where: str, unit: str | None) -> SpanLayer:
    ranges, labels, scores, extras = [], [], [], []
    for item in items if isinstance(items, list) else [] if items is None else [items]:
        if isinstance(item, list) and len(item) == 3:
            item = dict(zip(_SPAN_FIELDS, item, strict=False))
        rest = dict(item) if isinstance(item, dict) else {}
        start, end = whole(rest.pop("start", None)), whole(rest.pop("end", None))
        label = rest.pop("label", None)
        if start is None or end is None or type(label) not in (str, int):
            raise CorpusError(
                f"{where}: cannot read {quoted(item)} as a span. Write "
                '{"start": 0, "end": 4, "label": "LOC"} or [0, 4, "LOC"].'
            )
        ranges.append((start, end))
        labels.append(str(label).strip())
        scores.append(rest.pop("score") if isinstance(rest.get("score"), float) else np.nan)
        extras.append(rest)
    ranges = in_code_points(text, ranges, [rest.get("text") for rest in extras], unit, where)
    return SpanLayer(pairs(ranges), labels, np.array(scores), extras=extras)


def _rounded(scores: np.ndarray) -> list[float]:
    """A model's float32 probabilities, to four decimals. Scores from a file stay as they were."""
    exact: np.ndarray = scores.astype(float).round(4) if scores.dtype == np.float32 else scores
    return list(exact.tolist())


def _span_records(layer: SpanLayer) -> list[dict[str, Any]]:
    if not layer.labels:
        return []
    records = [
        {"start": start, "end": end, "label": label}
        for (start, end), label in zip(layer.offsets.tolist(), layer.labels, strict=True)
    ]
    if layer.scores is not None:
        for record, score in zip(records, _rounded(layer.scores), strict=True):
            if score == score:
                record["score"] = score
    for record, extra in zip(records, layer.extras or (), strict=False):
        record.update(extra)
    return records


def to_record(doc: Doc) -> dict[str, Any]:
    """A Doc as a JSON object. Tokens appear if the input gave them, or if they carry labels."""
    record: dict[str, Any] = {doc.text_field: doc.text}
    for name, choice in doc.choices.items():
        record |= choice.fields(name)
    if CORRECTIONS in doc.span_layers:
        record["corrected"] = doc.corrected
    for name, layer in doc.span_layers.items():
        record[name] = _span_records(layer)
    if doc.frame_layer:
        record["frames"] = json_frames.write(doc.frame_layer, _span_records)
    if doc.forms is not None or doc.token_layers or doc.trees:
        bounds = doc.sentence_bounds.tolist()
        record["tokens"] = doc.words
        record["offsets"] = doc.token_offsets.tolist()
        record["sentences"] = list(pairwise(bounds))
        if doc.multiwords is not None:
            record["multiwords"] = doc.multiwords.tolist()
        for name, values in doc.token_layers.items():
            record["tags" if name == doc.tag_layer and is_unnamed(name) else name] = values
        for name, scores in doc.token_scores.items():
            record[f"{name}_scores"] = _rounded(scores)
    if doc.trees:
        record["trees"] = list(map(str, doc.trees))
    if doc.layout and any(lines := comments(doc)):
        record["comments"] = [[line for _, line in sentence] for sentence in lines]
    for name, value in doc.meta.items():
        record[f"input_{name}" if name in record else name] = value
    return record


def write(docs: Iterable[Doc], options: Writing) -> Iterator[str]:
    for doc in docs:
        yield _encode(to_record(doc)) + "\n"
