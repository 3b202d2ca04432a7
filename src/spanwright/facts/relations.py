"""Open tuples as facts: split their lists, shorten them, and say how far to trust each."""

from collections.abc import Iterator
from itertools import chain

from spanwright.facts import english
from spanwright.facts.clauses import Argument, Clause, clauses
from spanwright.facts.dating import Dates
from spanwright.facts.fact import DETAIL, OBJECT, RELATION, SUBJECT, TIME, Fact, Part
from spanwright.facts.nominals import nominals
from spanwright.facts.phrases import conjuncts, is_predicate, is_quantified, shortened
from spanwright.facts.scope import Scope, Scopes
from spanwright.facts.syntax import Parse, first, members, union

_CLAUSAL = ("ccomp", "csubj", "advcl", "xcomp")
_CENTURIES = frozenset(map(str, range(10, 22)))
_OF_YEARS = ("in", "since", "until", "by", "before", "after", "during", "from", "to", "around")
_NARROWING = english.DOWNWARD | english.PRIVATIVES | english.SEEKING
# Each rule's confidence before penalties. These and the penalties are a least-squares fit to CaRB's
# dev split.
_TRUST = {
    "clause": 0.78, "coordinated": 0.8, "reported": 0.78, "relative": 0.73, "subordinate": 0.71,
    "adverbial": 0.71, "participle": 0.69, "existential": 0.57, "title": 0.85, "address": 0.7,
    "apposition": 0.62, "possessive": 0.34,
}  # fmt: skip


def is_time(parse: Parse, word: int) -> bool:
    form = parse.words[word]
    is_year = len(form) == 4 and form.isdecimal() and form[:2] in _CENTURIES
    return parse.relations[word] in ("obl", "advmod") and (
        form in english.TIMES
        or (is_year and parse.has(word, _OF_YEARS))
        or (parse.tags[word] == "NUM" and parse.has(word, english.TIMES))
    )


def _is_clausal(parse: Parse, clause: Clause, word: int) -> bool:
    """Whether an argument is a clause of its own."""
    return word != clause.head and (parse.relations[word] in _CLAUSAL or is_predicate(parse, word))


def _is_upward(scopes: Scopes, clause: Clause) -> bool:
    """Whether a clause still holds when its phrases say less."""
    parse, scope = scopes.parse, scopes[clause.head]
    words = clause.relation | clause.subject.words
    tellers = union(scope.attributions)
    return not (
        scope.moods
        or scopes.is_downward(clause.head)
        or any(x.words & scopes.negatives for x in clause.arguments)
        or (words | tellers) & parse.among(english.DOWNWARD)
    )


def _is_collective(parse: Parse, clause: Clause, place: int) -> bool:
    """Whether a list may be meant as one. "Ana and Bo bought a house" may tell of one house."""
    arguments = [clause.subject, *clause.arguments]
    if not place and clause.arguments:
        head = clause.arguments[0].head
        if parse.relations[head] == "obj" or head == clause.head or not clause.relation:
            return True
    del arguments[place]
    rest = union(x.words for x in arguments if not _is_clausal(parse, clause, x.head))
    return bool((clause.relation | rest) & parse.among(english.COLLECTIVES))


def _split(scopes: Scopes, clause: Clause) -> list[Clause]:
    """A clause for each member of its first list, if each is entailed."""
    parse, arguments = scopes.parse, [clause.subject, *clause.arguments]
    for place, (head, words, owner) in enumerate(arguments):
        if owner or "conj" not in parse.relations or _is_clausal(parse, clause, head):
            continue
        found = conjuncts(parse, head, words)
        if found[1:] and _is_upward(scopes, clause) and not _is_collective(parse, clause, place):
            split, rule = [], f"{clause.rule}+and"
            for member in filter(None, found):
                arguments[place] = Argument(parse.head_of(member), member)
                subject, *others = arguments
                split.append(clause._replace(rule=rule, subject=subject, arguments=others))
            return split
    return [clause]


def _short(scopes: Scopes, clause: Clause) -> Clause | None:
    """The clause without when and where, and its nouns without what only narrows them."""
    parse, subject, arguments = scopes.parse, clause.subject, clause.arguments
    if (
        scopes[clause.head].attributions  # "It is odd that he sold his new car."
        or not _is_upward(scopes, clause)
        or is_quantified(parse, subject.head)
        or (clause.relation | union(x.words for x in arguments)) & parse.among(_NARROWING)
        or any(parse.relations[x] == "xcomp" for x in members(clause.relation))
        or any(_is_clausal(parse, clause, x.head) for x in (subject, *arguments))
    ):
        return None
    kept = arguments[:1] + [x for x in arguments[1:] if not _is_setting(parse, x.head)]
    is_light = parse.words[clause.head] in english.LIGHT or clause.implied == "has"
    if kept and not (is_light or parse.has(kept[0].head, english.LIGHT)):
        kept[0] = kept[0]._replace(words=shortened(parse, kept[0].head, kept[0].words, False))
    short = clause._replace(
        subject=subject._replace(words=shortened(parse, subject.head, subject.words, True)),
        arguments=kept,
    )
    return None if short == clause else short._replace(rule=f"{clause.rule}+short")


def _is_setting(parse: Parse, word: int) -> bool:
    """Whether a phrase only says when or where."""
    is_place = parse.tags[word] == "PROPN" and parse.has(word, ("in", "at", "near"))
    return parse.relations[word] == "obl" and (is_place or is_time(parse, word))


def _confidence(parse: Parse, clause: Clause, scope: Scope) -> float:
    """About the share of a tuple's words that CaRB's annotators would also have chosen."""
    length = (clause.subject.words | union(x.words for x in clause.arguments)).bit_count()
    found = _TRUST[clause.rule.partition("+")[0]] - 0.009 * min(length, 40)
    found -= 0.03 * len(clause.arguments) if clause.arguments else 0.55
    found += 0.08 * (parse.heads[clause.head] < 0) - 0.12 * bool(scope.attributions)
    found -= 0.05 * (bool(scope.moods) + ("+" in clause.rule))
    found -= 0.3 * (clause.rule == "clause" and not clause.relation)
    return round(max(found, 0.01), 2)


def _subject(parse: Parse, subject: Argument) -> Part:
    part = parse.part(SUBJECT, subject.words)
    if not 0 < subject.owner.bit_length() < first(subject.words ^ subject.owner):
        return part
    owner, owned = (parse.part("", x).text for x in (subject.owner, subject.words ^ subject.owner))
    return part._replace(text=f"{owner}'s {owned}")


def _fact(scopes: Scopes, clause: Clause, dates: Dates) -> Fact:
    parse, scope = scopes.parse, scopes[clause.head]
    near = clause.arguments[0].words if clause.arguments else 1 << clause.head
    parts = [
        _subject(parse, clause.subject),
        parse.part(RELATION, clause.relation, clause.implied, first(near)),
    ]
    words, tops = clause.subject.words | clause.relation, 1 << clause.subject.head
    for place, (head, own, _) in enumerate(clause.arguments):
        is_when = is_time(parse, head)
        if not place and not (is_when and head < clause.head):
            role = OBJECT
        else:
            role = TIME if is_when else DETAIL
        part = parse.part(role, own)
        parts.append(dates.dated(part) if is_when else part)
        if not _is_clausal(parse, clause, head):
            words, tops = words | own, tops | 1 << head
    hedged = clause.relation if clause.relation else near
    return Fact(
        "relation", parts + scope.parts(parse), clause.rule, None,
        scopes.is_negated(words, tops | clause.relation), scopes.modality(scope, hedged),
        _confidence(parse, clause, scope),
    )  # fmt: skip


def relations(scopes: Scopes, dates: Dates, short: bool) -> Iterator[Fact]:
    for whole in chain(clauses(scopes), nominals(scopes)):
        for clause in _split(scopes, whole):
            yield _fact(scopes, clause, dates)
            if short and (shorter := _short(scopes, clause)):
                yield _fact(scopes, shorter, dates)
