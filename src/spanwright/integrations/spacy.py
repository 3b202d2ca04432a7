"""To and from spaCy's Docs. spaCy makes tokens of white space; here it only parts words."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np

from spanwright import spans
from spanwright.arrays import Ints
from spanwright.doc import Doc, SpanLayer, pairs
from spanwright.errors import CorpusError, DataWarning, counted, quoted
from spanwright.formats import Reading
from spanwright.integrations import needing

with needing("spacy"):
    from spacy import blank, tokens
    from spacy.parts_of_speech import IDS
    from spacy.util import filter_spans

GROUP = "sc"  # Where spaCy looks for spans that may overlap
# Our layer: spaCy's attribute, and its value for white space
_LAYERS = {
    "upos": ("POS", "SPACE"), "xpos": ("TAG", "_SP"), "feats": ("MORPH", "_"),
    "lemma": ("LEMMA", "_"), "deprel": ("DEP", "dep"),
}  # fmt: skip


@cache
def _default_vocab() -> Any:
    return blank("xx").vocab


def _looked_up(keys: list[Any], look_up: Callable[[Any], Any]) -> list[Any]:
    known = {key: look_up(key) for key in set(keys)}
    return list(map(known.__getitem__, keys))


def _numbers(theirs: Any, attribute: str) -> Ints:
    numbers: Ints = theirs.to_array(attribute).astype(np.int64).reshape(-1)
    return numbers


def words_of(theirs: Any) -> tuple[Doc, Ints]:
    """A Doc of the text, words and sentences alone; and which of spaCy's tokens each word is."""
    forms = _looked_up(theirs.to_array("ORTH").tolist(), theirs.vocab.strings.__getitem__)
    gaps = theirs.to_array("SPACY").tolist()
    text = "".join([form + " " if gap else form for form, gap in zip(forms, gaps, strict=True)])
    places = np.array([i for i, form in enumerate(forms) if not form.isspace()], np.int64)
    starts, lengths = _numbers(theirs, "IDX")[places], _numbers(theirs, "LENGTH")[places]
    firsts = places.searchsorted(np.flatnonzero(_numbers(theirs, "SENT_START") == 1))
    bounds = np.unique(np.concatenate([[0, len(places)], firsts]))
    words = forms if len(places) == len(forms) else [forms[i] for i in places.tolist()]
    return Doc(text, np.stack([starts, starts + lengths], 1), bounds, words), places


def _heads(theirs: Any, doc: Doc, places: Ints) -> list[str]:
    """From 1 in each sentence. A word that hangs from white space takes that token's head."""
    all_heads = np.arange(len(theirs)) + _numbers(theirs, "HEAD")
    number = np.full(len(theirs), -1)
    number[places] = np.arange(len(places))
    heads = all_heads[places]
    for _ in range(len(theirs) - len(places)):
        if not (is_lost := (number[heads] < 0) & (all_heads[heads] != heads)).any():
            break
        heads[is_lost] = all_heads[heads[is_lost]]
    bounds = doc.sentence_bounds
    firsts, lasts = bounds[:-1].repeat(np.diff(bounds)), bounds[1:].repeat(np.diff(bounds))
    is_root = (heads == places) | (number[heads] < firsts) | (number[heads] >= lasts)
    return list(map(str, np.where(is_root, 0, number[heads] - firsts + 1).tolist()))


def _span_layer(group: Any) -> SpanLayer:
    scores = getattr(group, "attrs", {}).get("scores")
    has_scores = scores is not None and len(scores) == len(group)
    offsets = pairs([(span.start_char, span.end_char) for span in group])
    labels = [span.label_ for span in group]
    return SpanLayer(offsets, labels, np.array(scores, float) if has_scores else None)


def from_spacy(theirs: Any) -> Doc:
    """A Doc with all that spaCy's Doc or Span has been given."""
    theirs = theirs.as_doc() if isinstance(theirs, tokens.Span) else theirs
    if not isinstance(theirs, tokens.Doc):
        raise CorpusError(f"expected a spaCy Doc, but got {quoted(theirs)}.")
    (doc, places), strings = words_of(theirs), theirs.vocab.strings
    for name, (attribute, _) in _LAYERS.items():
        if (keys := theirs.to_array(attribute)[places]).any():
            doc.token_layers[name] = _looked_up(keys.tolist(), lambda key: strings[key] or "_")
    if relations := doc.token_layers.pop("deprel", None):
        doc.token_layers["head"] = heads = _heads(theirs, doc, places)
        for i in [i for i, head in enumerate(heads) if head == "0"]:  # "_" was never parsed.
            heads[i], relations[i] = ("_", "_") if relations[i] == "_" else ("0", "root")
        doc.token_layers["deprel"] = relations
    groups, entities = dict(theirs.spans), theirs.ents
    listed = {(x.start, x.end, x.label) for x in groups.get(GROUP, ())}
    if GROUP in groups and all((x.start, x.end, x.label) in listed for x in entities):
        doc.span_layers["spans"] = _span_layer(groups.pop(GROUP))
    elif theirs.has_annotation("ENT_IOB"):
        doc.span_layers["spans"] = _span_layer(entities)
    for name, group in groups.items():
        doc.span_layers["spans2" if name in doc.span_layers else name] = _span_layer(group)
    if cats := theirs.cats:
        is_exclusive = abs(sum(cats.values()) - 1) < 1e-3
        likely = [label for label, score in cats.items() if score >= 0.5]
        doc.meta["label"] = max(cats, key=cats.get) if is_exclusive else likely
    return doc


def docs_of(data: Any, reading: Reading) -> Iterator[Doc]:
    for theirs in data.get_docs(_default_vocab()) if isinstance(data, tokens.DocBin) else [data]:
        doc = from_spacy(theirs)
        if reading.labelled and isinstance(theirs, tokens.Doc) and GROUP not in theirs.spans:
            marks = _numbers(theirs, "ENT_IOB")
            if marks.any() and not marks.all():
                message = "some spaCy tokens have unknown entity tags, which are read as O."
                warnings.warn(message, DataWarning, stacklevel=2)
        yield doc


def _tokens(doc: Doc) -> tuple[list[str], list[bool], Ints]:
    """spaCy's words and spaces, and the token of each of our words. "de" and "le" share "du"."""
    words, spaces, places, done = list[str](), list[bool](), list[int](), 0
    for start, end in [*doc.token_offsets.tolist(), (len(doc.text), len(doc.text))]:
        if start > done:
            if words and doc.text[done] == " ":
                spaces[-1], done = True, done + 1
            if start > done:
                words.append(doc.text[done:start])
                spaces.append(False)
            done = start
        if end > done:
            words.append(doc.text[done:end])
            spaces.append(False)
            done = end
        places.append(max(len(words) - 1, 0))
    return words, spaces, np.array(places[:-1], np.int64)


def _word_heads(doc: Doc) -> Ints | None:
    """Each word's head among the Doc's words; a root is its own."""
    given, bounds = doc.token_layers.get("head"), doc.sentence_bounds
    if not given or not all(map(str.isdecimal, set(given))):
        return None
    heads, sizes = np.array(_looked_up(given, int)), np.diff(bounds)
    if (heads > sizes.repeat(sizes)).any():
        raise CorpusError(f"{doc.where()}: a head lies outside its sentence. Correct it.")
    return np.where(heads, heads - 1 + bounds[:-1].repeat(sizes), np.arange(len(heads)))


def _speakers(places: Ints, heads: Ints | None) -> Ints:
    """For each token that has words, the one that is nearest the root, or else the first."""
    depths = np.zeros(len(places), np.int64)
    if heads is not None and (np.diff(places) == 0).any():
        depths, above = (heads != np.arange(len(heads))).astype(np.int64), heads
        for _ in range(len(heads).bit_length()):
            depths, above = depths + depths[above], above[above]
    order = np.lexsort((depths, places))
    return order[np.diff(places[order], prepend=-1) > 0]


def _fill_tokens(theirs: Any, doc: Doc, places: Ints) -> None:
    vocab, heads = theirs.vocab, _word_heads(doc)
    speakers, layers = _speakers(places, heads), dict(doc.token_layers)
    own = places[speakers]
    span_tags = [layer.column for layer in doc.span_layers.values()]
    if doc.tag_layer not in (None, *_LAYERS, "head", *span_tags):
        layers.setdefault("xpos", doc.tags)
    keys: dict[str, Callable[[str], int]] = {
        "POS": lambda tag: IDS.get(tag, 0),
        "MORPH": vocab.morphology.add,
        "DEP": lambda name: vocab.strings.add("ROOT" if name == "root" else name),
    }
    columns: dict[str, Any] = {}
    for name, (attribute, of_space) in _LAYERS.items():
        if set(layers.get(name, ())) - {"_"} and (name != "deprel" or heads is not None):
            key = keys.get(attribute, lambda value: 0 if value == "_" else vocab.strings.add(value))
            columns[attribute] = np.full(len(theirs), key(of_space), np.uint64)
            if attribute == "LEMMA":  # That of white space is itself.
                columns[attribute] = theirs.to_array("ORTH")
            columns[attribute][own] = np.array(_looked_up(layers[name], key), np.uint64)[speakers]
    if heads is not None:
        every = np.arange(len(theirs))
        targets = own[np.maximum(own.searchsorted(every, "right") - 1, 0)]  # The word before
        targets[own] = places[heads[speakers]]
        columns["HEAD"] = (targets - every).astype(np.uint64)
        columns.setdefault("DEP", np.full(len(theirs), keys["DEP"]("dep"), np.uint64))
    elif not theirs.has_annotation("SENT_START"):
        starts = np.full(len(theirs), -1)
        starts[[0, *places[doc.sentence_bounds[1:-1]]]] = 1
        columns["SENT_START"] = starts.astype(np.uint64)
    if columns:
        theirs.from_array(list(columns), np.stack(list(columns.values()), 1))


def _fill_spans(theirs: Any, doc: Doc, places: Ints) -> None:
    for name, layer in doc.span_layers.items():
        ranges = spans.tokens_of(doc, layer)
        kept = np.flatnonzero(ranges[:, 0] < ranges[:, 1])
        firsts, lasts = ranges[kept].T
        is_cut = (doc.token_offsets[firsts, 0] < layer.offsets[kept, 0]) | (
            doc.token_offsets[lasts - 1, 1] > layer.offsets[kept, 1]
        )
        if count := int(is_cut.sum()) + len(ranges) - len(kept):
            warnings.warn(
                f"{doc.where()}: spaCy's spans are whole tokens, so {counted(count, 'span')} had "
                "to be widened, or left out if blank.",
                DataWarning,
                stacklevel=4,
            )
        rows = zip(places[firsts].tolist(), places[lasts - 1].tolist(), kept.tolist(), strict=True)
        found = [tokens.Span(theirs, a, b + 1, layer.labels[i]) for a, b, i in rows]
        has_scores = layer.scores is not None and not np.isnan(layer.scores).all()
        attrs = {"scores": np.asarray(layer.scores)[kept].tolist()} if has_scores else {}
        key = GROUP if name == doc.span_layer else name
        theirs.spans[key] = tokens.SpanGroup(theirs, name=key, attrs=attrs, spans=found)
        if name == doc.span_layer:
            entities = filter_spans([span for span in found if span.label])
            taken = {i for span in entities for i in range(span.start, span.end)}
            earlier = [x for x in theirs.ents if taken.isdisjoint(range(x.start, x.end))]
            theirs.set_ents(entities + earlier)


def fill(theirs: Any, doc: Doc, places: Ints) -> None:
    """Give spaCy's Doc our layers of tokens and spans. Our word i is its token places[i]."""
    if len(places):
        _fill_tokens(theirs, doc, places)
    _fill_spans(theirs, doc, places)


def cats_of(doc: Doc) -> dict[str, float]:
    """The chosen labels' probabilities, or 1 for the file's. Several layers give NAME:label."""
    if not doc.choices:
        return dict.fromkeys(map(str, doc.labels), 1.0)
    cats: dict[str, float] = {}
    for name, (label, sure) in doc.choices.items():
        labels = label if isinstance(label, list) else [] if label is None else [label]
        scores = sure if isinstance(sure, list) else [1.0 if sure is None else sure] * len(labels)
        prefix = f"{name}:" * (len(doc.choices) > 1)
        cats |= {f"{prefix}{x}": float(p) for x, p in zip(labels, scores, strict=True)}
    return cats


def to_spacy(doc: Doc, vocab: Any = None, *, labels: Iterable[object] = ()) -> Any:
    """spaCy's Doc of the same text. Give `nlp.vocab` to use it with a pipeline.

    labels  every class; those that the Doc lacks get 0 in `cats`, as spaCy's training needs
    """
    if not isinstance(doc, Doc):
        raise CorpusError(f"expected one Spanwright Doc, but got {quoted(doc)}.")
    if doc.offsets is None:
        from spanwright.tasks.batch import tokenised
        from spanwright.tokenizer import Tokenizer

        (doc,) = tokenised([doc.copy()], Tokenizer())
    words, spaces, places = _tokens(doc)
    vocab = _default_vocab() if vocab is None else getattr(vocab, "vocab", vocab)
    theirs = tokens.Doc(vocab, words, spaces)
    if words:
        fill(theirs, doc, places)
    theirs.cats = dict.fromkeys(map(str, labels), 0.0) | cats_of(doc)
    return theirs
