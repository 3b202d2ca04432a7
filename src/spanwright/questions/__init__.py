"""Answer a question about a passage from its semantic roles."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from spanwright import files, spans
from spanwright.arrays import bounds_of
from spanwright.doc import COREF, Doc, FrameLayer, pairs
from spanwright.errors import CorpusError, ModelError, SpanwrightError, quoted
from spanwright.pipeline import BUNDLED, Model, load
from spanwright.questions.events import Passage, standard
from spanwright.questions.matching import Answer, Query, answers
from spanwright.questions.phrases import words_of
from spanwright.questions.restating import Statement, statements

__all__ = ["Answer", "ask"]
_LONGEST = 60  # Words of a question


@cache
def _tagger() -> Model:
    return load("en", layers=["xpos", "lemma"])


def _read(name: files.PathLike) -> Model | None:
    """Only the layers that answer questions, if the file has them."""
    for layers in ["roles", COREF], ["roles"]:
        try:
            return load(name, layers=layers)
        except ModelError:
            raise
        except SpanwrightError:
            continue
    return None


_bundled = cache(_read)


def _parts(model: Model | files.PathLike) -> tuple[Model, Model | None]:
    """A model's labeller of roles, and its resolver of pronouns."""
    if isinstance(model, Model):
        whole: Model | None = model
    else:
        whole = _bundled(str(model)) if model in BUNDLED else _read(model)
    tasks = {a.task: whole[name] for name, a in whole.annotators.items()} if whole else {}
    name = "the model" if isinstance(model, Model) else f"the model {quoted(str(model))}"
    if "roles" not in tasks:
        raise SpanwrightError(f"{name} has no layer of roles. Give one that `train roles` made.")
    _check_roles(tasks["roles"].labels, name)
    return tasks["roles"], tasks.get("coref")


def _check_roles(roles: list[str], owner: str) -> None:
    spelled = (standard(role.removeprefix("R-").removeprefix("C-")) for role in roles)
    if roles and not any(role[3:4].isdigit() or role.startswith("ARGM-") for role in spelled):
        raise SpanwrightError(
            f"{owner} has roles such as {quoted(roles[0])}, but questions need PropBank's, such "
            "as ARG0 and ARGM-TMP. FrameNet's are not supported. Use a PropBank model."
        )


def _queries(statement: Statement, labeller: Model) -> Iterator[Query]:
    """Label a statement with its verbs as targets, so that the labeller misses none."""
    words = statement.words
    doc = Doc.from_words(
        [*(word.text for word in words), "."],
        xpos=[*(word.tag for word in words), "."],
        lemma=[*(word.lemma for word in words), "."],
    )
    places = [
        (n, n + 1)
        for n, word in enumerate(words)
        if n == statement.predicate or (word.is_verb and not word.is_auxiliary)
    ]
    targets = spans.of_tokens(doc, pairs(places), [""] * len(places))
    nothing = spans.of_tokens(doc, pairs([]), [])
    doc.frame_layer = FrameLayer(targets, nothing, bounds_of([0] * len(places)))
    labelled = Passage(labeller(doc))
    for event in labelled.events():
        if event.verb == labelled.words[statement.predicate]:
            query = Query(statement, event)
            if not query.is_aside:
                yield query


def _passages(given: object, labeller: Model, resolver: Model | None) -> Iterator[Passage]:
    """With the frames and clusters that each has, or else the model's."""
    is_one = isinstance(given, str | bytes | Mapping)
    items = given if isinstance(given, Iterable) and not is_one else [given]
    for item in items:
        if not isinstance(item, str | Doc):
            raise CorpusError(
                f"the passage is {quoted(item)}. Give a text, a Doc or a list of them."
            )
        doc = Doc(item) if isinstance(item, str) else item
        if doc.frame_layer is None:
            doc = labeller(doc)
        else:
            _check_roles(doc.frame_layer.arguments.labels, doc.where())
        if resolver and COREF not in doc.span_layers:
            doc = resolver(doc)
        yield Passage(_tagger()(doc))


def ask(
    question: str, passage: str | Doc | Iterable[str | Doc], model: Model | files.PathLike = "en"
) -> Answer | None:
    """The span of a passage that says who, what, where, when, why or how; None if none does.

    passage  a text or a Doc, or several. A Doc's own frames and clusters are used.
    model    one with PropBank roles, and perhaps coreference; or its file

    Check the answer's `caveats`: with any, the passage does not state it as a fact.
    A question of an unsupported kind raises a SpanwrightError.
    """
    if not isinstance(question, str) or not question.strip():
        raise SpanwrightError(f"the question is {quoted(question)}. Ask, say, 'Who sold the car?'.")
    words = words_of(_tagger()(question))
    if len(words) > _LONGEST:
        raise SpanwrightError(
            f"the question has over {_LONGEST} words. Shorten it, or check that it comes before "
            "the passage."
        )
    restated = statements(question, words)
    labeller, resolver = _parts(model)
    queries = [query for statement in restated for query in _queries(statement, labeller)]
    found = (
        answer
        for text in _passages(passage, labeller, resolver)
        for event in text.events()
        for query in queries
        for answer in answers(query, text, event)
    )
    return max(found, key=lambda answer: (not answer.caveats, answer.score), default=None)
