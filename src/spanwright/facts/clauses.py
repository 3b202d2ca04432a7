"""Tuples from predicates: main, subordinate, relative, participial and coordinated clauses."""

from collections.abc import Iterator
from typing import NamedTuple

from spanwright.facts import english
from spanwright.facts.phrases import bare, is_content, is_predicate, phrase
from spanwright.facts.scope import Scopes
from spanwright.facts.syntax import Parse, Words, first


class Argument(NamedTuple):
    head: int
    words: Words
    owner: Words = 0  # Those of its words that "whose" stands for


class Clause(NamedTuple):
    rule: str
    head: int  # The word whose scope it has
    subject: Argument
    relation: Words
    arguments: list[Argument]  # The object first
    implied: str = ""  # A verb that the sentence leaves out


_LINKS = english.CONNECTIVES | english.RELATIVES
_COMPLEMENTS = ("obj", "iobj", "ccomp", "xcomp")


def _antecedent(scopes: Scopes, clause: int) -> Argument:
    """The noun that a clause describes. In "Acme is a firm based here", that is Acme."""
    parse, noun = scopes.parse, scopes.parse.heads[clause]
    subject = parse.child(noun, "nsubj")
    if (
        subject is not None
        and parse.child(noun, "cop") is not None
        and parse.child(noun, "case") is None
        and parse.words[subject] not in english.RELATIVES
        and not (scopes.is_downward(noun) or scopes.has_modal(noun))
    ):
        return Argument(subject, phrase(parse, subject))
    return Argument(noun, bare(parse, noun, parse.below[clause]))


def _is_relative(scopes: Scopes, word: int) -> bool:
    is_relative = scopes.parse.labels[word] == "acl:relcl" and word not in scopes.framing
    return is_relative and not is_content(scopes.parse, word)


def _relative(parse: Parse, word: int) -> int | None:
    """The relative pronoun that opens a clause."""
    start = first(parse.below[word] & ~parse.punctuation)
    for place in range(start, min(start + 4, word)):
        if parse.words[place] in english.RELATIVES:
            return place
    return None


def _is_bound(scopes: Scopes, word: int) -> bool:
    """Whether a predicate without a subject holds only together with its head."""
    parse, head = scopes.parse, scopes.parse.heads[word]
    if parse.relations[word] == "advcl":
        marks = {parse.words[x] for x in parse.under(word, "mark")}
        return (
            not marks <= english.SAME_SUBJECT or scopes.has_modal(head) or scopes.is_downward(head)
        )
    # "did not stop and wait", "nobody stopped and waited"
    if not parse.has(word, ("and",)) or parse.child(word, "nsubj") is not None:
        return False
    return bool(scopes.helpers(word) & scopes.negatives) or scopes.has_downward_subject(head)


def _subject(scopes: Scopes, word: int) -> tuple[str, Argument | None, str]:
    """The rule that finds a predicate's subject, that subject, and any implied verb."""
    parse, top, rule = scopes.parse, word, "clause"
    while (subject := parse.child(top, "nsubj", "csubj")) is None:
        relation = parse.relations[top]
        if relation == "acl":
            if parse.has(top, ("to",)) or parse.child(top, "mark") is not None:
                return rule, None, ""
            if not scopes.exists(parse.heads[top]):
                return rule, None, ""
            is_bare = parse.child(word, "aux", "cop") is None and parse.labels[top] == "acl"
            return "participle", _antecedent(scopes, top), "be" * is_bare
        if relation not in ("conj", "advcl") or _is_bound(scopes, top):
            return rule, None, ""
        if rule == "clause" or relation == "advcl":
            rule = "adverbial" if relation == "advcl" else "coordinated"
        top = parse.heads[top]
    implied = "be" * (rule == "adverbial" and parse.child(word, "aux", "cop") is None)
    clause = parse.heads[top] if parse.relations[top] == "conj" else top
    if _is_relative(scopes, clause):
        if not scopes.exists(parse.heads[clause]):
            return rule, None, ""
        rule = "relative" if rule == "clause" else rule
        noun = _antecedent(scopes, clause)
        if parse.words[subject] in english.RELATIVES:
            return rule, noun, implied
        if (owner := _relative(parse, clause)) is not None and parse.below[subject] >> owner & 1:
            if parse.words[owner] != "whose":  # "most of whom"
                return rule, None, ""
            owned = phrase(parse, subject, 1 << owner)
            return rule, Argument(subject, owned | noun.words, noun.words), implied
    elif rule == "clause" and parse.heads[word] >= 0:
        rule = {"ccomp": "reported", "advcl": "subordinate"}.get(parse.relations[word], rule)
    return rule, Argument(subject, phrase(parse, subject)), implied


def _gather(scopes: Scopes, word: int) -> tuple[Words, list[Argument], list[Argument]]:
    """A predicate's verbs and adverbs, its complements, and its adjuncts."""
    parse = scopes.parse
    relation, complements, adjuncts = 0, list[Argument](), list[Argument]()
    is_verb = parse.tags[word] in ("VERB", "AUX") and parse.child(word, "cop") is None
    own = 1 << word  # Of a predicate that is not a verb
    for child in parse.children[word]:
        name, below = parse.relations[child], parse.below[child]
        if child in scopes.framing or name in ("nsubj", "csubj", "punct", "expl", "discourse"):
            continue
        if name in ("aux", "cop") or parse.labels[child] == "compound:prt":
            relation |= 1 << child | below & scopes.negatives
        elif name in ("mark", "cc"):
            relation |= below & scopes.negatives
            if parse.words[child] in ("to", "without"):
                relation |= 1 << child
        elif name == "advmod":
            marked = below & (scopes.negatives | scopes.modals)
            if not marked and parse.words[child] in _LINKS:
                continue
            if not is_verb and child == word - 1 and not marked:
                own |= below
            elif marked or (child < word and first(below) > _start(parse, word)):
                relation |= parse.trimmed(below)
            else:
                adjuncts.append(Argument(child, phrase(parse, child)))
        elif name in _COMPLEMENTS:
            words = parse.trimmed(below) if name == "ccomp" else phrase(parse, child)
            complements.append(Argument(child, words))
        elif name in ("obl", "advcl") or (is_verb and name == "nmod"):
            adjuncts.append(Argument(child, phrase(parse, child)))
        elif name == "conj":
            is_clause = is_predicate(parse, child)
            if not is_clause and not is_verb:
                own |= below
            elif _is_bound(scopes, child) if is_clause else parse.has(child, english.ALTERNATIVES):
                adjuncts.append(Argument(child, parse.trimmed(below)))
        elif not is_verb and name != "parataxis":
            own |= below
    if is_verb:
        return relation | own, complements, adjuncts
    if parse.tags[word] == "ADJ" and (complements or any(x.head > word for x in adjuncts)):
        return relation | parse.trimmed(own), complements, adjuncts
    return relation, [Argument(word, phrase(parse, word, ~own)), *complements], adjuncts


def _start(parse: Parse, word: int) -> int:
    """Where the verb group may begin: after the subject, or else anywhere."""
    subject = parse.child(word, "nsubj")
    return -1 if subject is None or subject > word else subject


def _chains(scopes: Scopes, word: int) -> Iterator[tuple[Words, list[Argument], list[Argument]]]:
    """Join a verb to its open complements: "tried to open" is one relation."""
    parse = scopes.parse
    relation, complements, adjuncts = _gather(scopes, word)
    relation |= scopes.helpers(word)
    if not complements and parse.tags[word] == "VERB":  # "bought and sold shares"
        for other in parse.under(word, "conj"):
            is_alike = other - word == 2 and parse.fine[other] == parse.fine[word]
            if is_alike and (shared := parse.child(other, "obj")) is not None:
                complements = [Argument(shared, phrase(parse, shared))]
    stack = [(word, relation, complements, adjuncts)]
    while stack:
        word, relation, complements, adjuncts = stack.pop()
        inner = complements[-1].head if complements else word
        is_open = inner != word and parse.relations[inner] == "xcomp" and not complements[1:]
        if not (is_open and (parse.tags[inner] == "VERB" or parse.child(inner, "cop") is not None)):
            yield relation, complements, adjuncts
            continue
        others = [x for x in parse.under(inner, "conj") if is_predicate(parse, x)]
        if others and (
            any(parse.has(x, english.ALTERNATIVES) for x in others)
            or (relation | parse.below[inner]) & scopes.negatives
            or scopes.is_downward(word)
        ):
            yield relation, complements, adjuncts
            continue
        for verb in reversed([inner, *others]):
            more, objects, details = _gather(scopes, verb)
            if verb != inner and not parse.has(verb, ("to",)):
                more |= sum(1 << x for x in parse.under(inner, "mark", "aux"))
            if more and (objects or details):
                stack.append((verb, relation | more, objects, details + adjuncts))
            else:
                yield relation, [Argument(verb, more)], adjuncts


def clauses(scopes: Scopes) -> Iterator[Clause]:
    parse = scopes.parse
    heads = {parse.heads[x] for x, name in enumerate(parse.relations) if name in ("cop", "nsubj")}
    for word, tag in enumerate(parse.tags):
        if not (tag == "VERB" or word in heads) or not is_predicate(parse, word):
            continue
        rule, subject, implied = _subject(scopes, word)
        if subject is None or not subject.words:
            continue
        for relation, complements, adjuncts in _chains(scopes, word):
            adjuncts.sort(key=lambda x: (x.head < word, x.head))
            if word in scopes.framing and parse.relations[word] in ("parataxis", "acl", "ccomp"):
                head = scopes.clause_around(word)
                told = parse.trimmed(
                    parse.below[head] & ~parse.below[word] & ~(2 << word & parse.punctuation)
                )
                complements = [Argument(head, told), *complements]
            arguments = complements + adjuncts
            if _is_relative(scopes, word):
                arguments = _with_antecedent(scopes, word, subject, arguments)
            elif rule == "coordinated":  # "In May she came and left."
                arguments += [
                    Argument(x, phrase(parse, x))
                    for x in parse.under(parse.heads[word], "obl")
                    if x < subject.head and x not in scopes.framing
                ]
            arguments = [x for x in arguments if x.words]
            there = parse.child(word, "expl")
            if relation and there is not None and parse.words[there] == "there":
                yield Clause(
                    "existential",
                    word,
                    Argument(there, 1 << there),
                    relation,
                    [subject, *arguments],
                )
                continue
            if arguments and not complements and arguments[0].head > word:
                head, words, _ = arguments[0]  # The preposition joins the verb: "born in".
                case = parse.child(head, "case", "mark")
                if case is not None and case < head and words >> case & 1:
                    relation |= parse.below[case]
                    arguments[0] = Argument(head, parse.trimmed(words & ~parse.below[case]))
            yield Clause(rule, word, subject, relation, arguments, implied if relation else "be")


def _with_antecedent(
    scopes: Scopes, word: int, subject: Argument, arguments: list[Argument]
) -> list[Argument]:
    """Put the noun in the place of a relative pronoun, or of the gap that it leaves."""
    parse = scopes.parse
    noun, pronoun = _antecedent(scopes, word), _relative(parse, word)
    if subject.words & noun.words or not scopes.exists(parse.heads[word]):
        return arguments
    for place, (_, words, _) in enumerate(arguments):
        if pronoun is not None and words >> pronoun & 1:
            if words & ~(1 << pronoun) & ~sum(1 << x for x in parse.under(pronoun, "case")):
                return arguments  # "most of whom", "whose house"
            named = Argument(noun.head, noun.words | words & ~(1 << pronoun))
            return [*arguments[:place], named, *arguments[place + 1 :]]
    has_object = parse.child(word, "obj", "ccomp", "cop") is not None
    is_place = pronoun is not None and parse.words[pronoun] in ("where", "when")
    if is_place or not has_object:
        return [*arguments, noun] if is_place else [noun, *arguments]
    return arguments
