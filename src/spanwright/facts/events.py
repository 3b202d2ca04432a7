"""Events: the predicates of `doc.frames`, with their participants, time and place."""

from spanwright.doc import Frame
from spanwright.facts import english
from spanwright.facts.dating import Dates
from spanwright.facts.fact import DETAIL, OBJECT, PLACE, RELATION, SUBJECT, TIME, Fact, Part
from spanwright.facts.relations import is_time
from spanwright.facts.scope import HYPOTHETICAL, Scope, Scopes
from spanwright.facts.syntax import union

_ROLES = {
    "ARG0": SUBJECT, "ARG1": OBJECT, "ARGM-TMP": TIME, "Time": TIME, "ARGM-LOC": PLACE,
    "Place": PLACE,
}  # fmt: skip
# The predicate itself, discourse markers and light verbs. "R-" marks a relative pronoun, and the
# noun that it stands for is an argument already.
_LEFT_OUT = ("V", "C-V", "ARGM-DIS", "ARGM-LVB")
_PLAIN_MARKS = english.SAME_SUBJECT | english.UNREALISED  # They state a clause, or give it a mood.
_GOVERNING = english.UNDOING | english.SAYING | english.CLAIMS


def _participants(frame: Frame, dates: Dates) -> list[Part]:
    parts: list[Part] = []
    for text, start, end, label, _ in sorted(frame.arguments, key=lambda span: span.start):
        if label in _LEFT_OUT or label.startswith("R-"):
            continue
        own = label.removeprefix("C-")
        earlier = [n for n, part in enumerate(parts) if part.label == own]
        if own != label and earlier:
            part = parts[earlier[-1]]
            pieces = (*(part.pieces or [(part.start, part.end)]), (start, end))
            parts[earlier[-1]] = part._replace(text=f"{part.text} {text}", end=end, pieces=pieces)
        else:
            parts.append(Part(_ROLES.get(own, DETAIL), text, start, end, label=own))
    return [dates.dated(part) if part.role == TIME else part for part in parts]


def _scope(scopes: Scopes, word: int) -> Scope:
    """Unlike a tuple, an event may be what is only tried, refused or missing."""
    parse, scope, top = scopes.parse, scopes[word], word
    while parse.relations[top] == "conj":
        top = parse.heads[top]
    relation, head = parse.relations[top], parse.heads[top]
    marks = {parse.words[x] for x in parse.under(top, "mark")} - _PLAIN_MARKS
    is_gerund = parse.fine[top] == "VBG" and parse.child(top, "nsubj") is None
    if relation == "xcomp" or (marks and is_gerund and head >= 0):  # "accused of stealing"
        return scope._replace(attributions=(*scope.attributions, scopes.teller(head, top)))
    if relation in ("acl", "amod") and not scopes.exists(head):
        return scope.in_mood(HYPOTHETICAL)
    if parse.tags[word] == "NOUN" and parse.child(top, "cop") is None and head >= 0:
        is_governed = parse.words[head] in _GOVERNING or (
            relation in ("obj", "obl") and scopes.is_downward(head)
        )
        if is_governed or parse.has(word, english.PRIVATIVES) or not scopes.exists(word):
            return scope.in_mood(HYPOTHETICAL)
    return scope


def event(frame: Frame, scopes: Scopes, dates: Dates) -> Fact | None:
    """A predicate without arguments, such as an auxiliary, is no event."""
    parse, (text, start, end, label, score) = scopes.parse, frame.predicate
    parts = _participants(frame, dates)
    word = parse.head_of(parse.covered(start, end))
    if not parts or word < 0:
        return None
    if parse.relations[word] in ("cop", "aux"):
        word = parse.heads[word]
    scope = _scope(scopes, word)
    framing = union([*scope.conditions, *scope.attributions])
    near = scopes.helpers(word) | sum(1 << x for x in parse.children[word])
    words = tops = near
    kept = []
    for part in parts:
        own = parse.words_of(part)
        head = parse.head_of(own)
        if head in scopes.framing and own & framing:  # It becomes an attribution or a condition.
            continue
        if part.role == PLACE and head >= 0 and is_time(parse, head) and dates.dated(part).value:
            part = dates.dated(part)._replace(role=TIME)  # A model may take "in 1990" for a place.
        kept.append(part)
        if part.label == "ARGM-MOD":
            near |= own
        if head >= 0 and parse.relations[head] in ("nsubj", "obj", "iobj", "obl", "advmod"):
            words, tops = words | own, tops | 1 << head
    negated = scopes.is_negated(words, tops) or any(x.label == "ARGM-NEG" for x in parts)
    modal = next((x.text.lower() for x in parts if x.label == "ARGM-MOD"), None)
    kept = [Part(RELATION, text, start, end), *kept, *scope.parts(parse)]
    confidence = None if score is None else round(score, 4)
    return Fact(
        "event", kept, "frame", label, negated, scopes.modality(scope, near) or modal, confidence
    )
