"""Turn a question into statements, which a labeller reads far better than it reads questions.

"Who did Ana sell the car to?" becomes "Ana did sell the car to someone".
"""

from collections.abc import Iterator
from typing import NamedTuple

from spanwright.errors import SpanwrightError, quoted
from spanwright.questions.phrases import Phrase, Word, among, heads, is_time

_KINDS = {
    "who": "who", "whom": "who", "what": "what", "where": "where", "when": "when", "why": "why",
    "how": "how",
}  # fmt: skip
_FILLERS = {"who": "someone", "what": "something"}
_WHEN = among("time year month day date")
_PARTICLES = among("up down out off away back")
_PLAIN_PARTICIPLES = among("cut put set hit shut read hurt split spread")
_HAPPENING = among("happen occur")


class Statement(NamedTuple):
    words: Phrase
    predicate: int
    kind: str  # who, what, where, when, why or how
    gap: int | None = None  # The word that stands for the answer, if it is a participant
    preposition: str | None = None  # The one before the answer


def _unsupported(question: str, kind: str) -> SpanwrightError:
    return SpanwrightError(
        f"cannot answer {quoted(question)}: {kind} are not supported. Begin with who, whom, what, "
        "where, when, why or how, and name the event, as in 'Who sold the car?'."
    )


def _added(text: str, tag: str) -> Word:
    return Word(text, 0, 0, tag, text)


def _opening(question: str, words: Phrase) -> tuple[str, Phrase, Phrase]:
    """The kind of question, any preposition before its wh-word, and the words after that."""
    fronted = words[: len(words) > 1 and words[0].is_preposition]
    first, *rest = words[len(fronted) :] or [_added("", "")]
    if first.lower in ("what", "which") and rest and rest[0].lower in _WHEN:
        if not rest[1:]:
            raise _unsupported(question, "questions without a verb")
        return "when", [], rest[1:]
    if first.lower in ("which", "whose"):
        raise _unsupported(question, f"questions with {first.lower!r}")
    if first.lower not in _KINDS:
        kind = "yes-or-no questions" if first.is_auxiliary else "questions of this form"
        raise _unsupported(question, kind)
    if not rest:
        raise _unsupported(question, "questions without a verb")
    is_inverted = rest[0].is_auxiliary or rest[0].lower == "'s"
    if first.lower == "how" and not is_inverted:
        raise _unsupported(question, f"questions with {quoted('how ' + rest[0].lower)}")
    if first.lower == "what" and rest[0].tag.startswith("NN") and any(w.is_verb for w in rest):
        raise _unsupported(question, "questions with 'what' and a noun")
    is_open = rest[0].lemma in _HAPPENING or (len(rest) > 2 and rest[-1].lemma == "do")
    if first.lower == "what" and is_open:
        raise _unsupported(question, "questions for a whole event")
    if rest[0].lower == "'s":
        rest[0] = Word("is", 0, 0, "VBZ", "be")
    return _KINDS[first.lower], fronted, rest


def _verbs(words: Phrase) -> list[int]:
    """The places of the verbs that are not auxiliaries of the next."""
    places = [n for n, word in enumerate(words) if word.is_verb]
    return [
        n
        for n in places
        if not words[n].is_auxiliary
        or not next((w.is_verb for w in words[n + 1 :] if w.tag != "RB"), False)
    ]


def _uninverted(rest: Phrase) -> Iterator[Phrase]:
    """The ways to put the subject of "did Ana sell" back before its auxiliary."""
    size = 2 if rest[1:] and rest[1].lower in ("not", "n't") else 1
    auxiliary, tail = rest[:size], rest[size:]
    possible = [n for n in range(1, len(tail)) if tail[n - 1].tag not in ("TO", "POS", "PRP$")]
    possible = [n for n in possible if tail[n - 1].lower not in ("a", "an", "the")]
    places = [n for n in possible if tail[n].is_verb]
    places = places or [n for n in possible if tail[n].lower in _PLAIN_PARTICIPLES]
    if not places and auxiliary[0].lemma != "be":  # The tagger took the verb for something else.
        places = [n for n in possible if tail[n].is_content]
    for n in places:
        verb = tail[n] if tail[n].is_verb else tail[n]._replace(tag="VB")
        start = n - (n > 1 and tail[n - 1].tag == "RB")
        yield [*tail[:start], *auxiliary, *tail[start:n], verb, *tail[n + 1 :]]
    if auxiliary[0].lemma == "be" and tail and len(tail) - 1 not in places:
        end = len(tail) - tail[-1].is_preposition
        end -= end < len(tail) and end > 1 and tail[end - 1].tag == "JJ"
        yield [*tail[:end], *auxiliary, *tail[end:]]


def _stranded(words: Phrase) -> Iterator[int]:
    """The places after prepositions that lack an object."""
    for n, word in enumerate(words, 1):
        after = words[n:]
        is_adverbial = after and (after[0].tag in ("IN", "RB") or after[0].lower == "last")
        if word.is_preposition and (not after or is_adverbial or is_time(after[:1])):
            yield n


def _is_particle(word: Word) -> bool:
    return word.tag == "RP" or word.lower in _PARTICLES


def _object_place(words: Phrase, verb: int, kind: str) -> int:
    """After the verb and its particle; for "what", also after a recipient."""
    place = verb + 1
    while words[place:] and _is_particle(words[place]):
        place += 1
    end = place
    while words[end:] and words[end].tag[:2] in ("DT", "JJ", "NN", "PR", "PO"):
        end += 1
        if words[end - 1].tag in ("NNP", "PRP") and is_time(words[end:]):
            break
    return end if kind == "what" and not is_time(words[place:end]) else place


def _filled(words: Phrase, kind: str, place: int, prepositions: Phrase) -> Iterator[Statement]:
    """With a filler at a place, after any prepositions, for each verb that it could belong to."""
    gap = place + len(prepositions)
    filler = _added(_FILLERS.get(kind, "somewhere"), "NN")
    words = [*words[:place], *prepositions, filler, *words[place:]]
    marker = words[gap - 1].lower if gap and words[gap - 1].tag in ("IN", "TO") else None
    verbs = _verbs(words)
    for verb in [n for n in verbs if n < gap][-1:] or verbs:
        yield Statement(words, verb, kind, gap, marker)


def _of_nouns(rest: Phrase, kind: str) -> Iterator[Statement]:
    """For "When was the sale?" or "Where did the sale take place?", the noun as the predicate."""
    lemmas = [word.lemma for word in rest]
    if lemmas[-2:] == ["take", "place"]:
        noun = rest[1:-2]
    elif lemmas[-1] in _HAPPENING:
        noun = rest[1:-1]
    else:
        noun = rest[1:] if lemmas[0] == "be" and not any(w.is_verb for w in rest[1:]) else []
    for head in heads(noun)[:1]:
        yield Statement(noun, noun.index(head), kind)


def _statements(kind: str, fronted: Phrase, rest: Phrase) -> Iterator[Statement]:
    after = next((word for word in rest[1:] if word.tag != "RB"), None)
    has_subject = rest[0].is_auxiliary and after is not None and not after.is_verb
    orders = list(_uninverted(rest)) if has_subject else []
    has_more_verbs = any(word.is_verb for word in rest[1:])
    needs_verb = has_subject and (rest[0].tag == "MD" or rest[0].lemma == "do" or has_more_verbs)
    if kind in _FILLERS and not fronted and (not needs_verb or rest[0].lemma == "be"):
        if not rest[0].is_auxiliary and not any(word.is_verb for word in rest[:2]):
            rest = [rest[0]._replace(tag="VBD"), *rest[1:]]
        if not (has_subject and rest[-1].is_preposition):
            yield from _filled(rest, kind, 0, [])
    for words in orders:
        if fronted:
            yield from _filled(words, kind, len(words), fronted)
            continue
        stranded = list(_stranded(words))
        for place in stranded:
            yield from _filled(words, kind, place, [])
        if kind not in _FILLERS and not stranded:
            yield from (Statement(words, verb, kind) for verb in _verbs(words))
        elif kind in _FILLERS and needs_verb and all(_is_particle(words[n - 1]) for n in stranded):
            for verb in _verbs(words):
                yield from _filled(words, kind, _object_place(words, verb, kind), [])
    if kind not in _FILLERS:
        yield from _of_nouns(rest, kind)


def statements(question: str, words: Phrase) -> list[Statement]:
    """Every way to restate a question, given its tagged words."""
    words = [word for word in words if word.text.strip("?.!")]
    found = list(_statements(*_opening(question, words)))
    if not found:
        raise _unsupported(question, "questions without a subject and a verb")
    return found
