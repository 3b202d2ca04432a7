"""The words of an argument, and the narrower or shorter forms of it that a clause entails."""

from spanwright.facts import english
from spanwright.facts.syntax import Parse, Words, members

MAX_CONJUNCTS = 12  # A longer list stays whole.
_ASIDES = ("acl", "appos", "parataxis", "advcl")
_NOT_OF_NOUNS = frozenset((
    "case", "cc", "conj", "appos", "advcl", "obl", "nsubj", "csubj", "cop", "aux", "mark", "expl",
    "parataxis", "discourse",
))  # fmt: skip
_NOT_OF_VERBS = ("aux", "cop", "amod", "case", "mark", "xcomp", "compound", "fixed")


def phrase(parse: Parse, word: int, without: Words = 0) -> Words:
    """A word's subtree, less the asides that commas or brackets set off."""
    words, stack = parse.below[word] & ~without, [word]
    if not parse.children[word]:
        return words
    while stack:
        head = stack.pop()
        for child in parse.children[head]:
            relation = parse.relations[child]
            if relation in _ASIDES and child > head and _is_aside(parse, child, head):
                words &= ~parse.below[child]
            elif parse.children[child] and relation in ("nmod", "conj", "obl", "obj"):
                stack.append(child)
    return parse.trimmed(words)


def bare(parse: Parse, noun: int, without: Words = 0) -> Words:
    """A noun's own phrase: no preposition, conjunct or clause that hangs from it."""
    has_copula = parse.child(noun, "cop") is not None
    for child in parse.children[noun]:
        relation = parse.relations[child]
        is_adverb = has_copula and relation == "advmod"
        if relation in _NOT_OF_NOUNS or parse.labels[child] == "acl:relcl" or is_adverb:
            without |= parse.below[child]
    return phrase(parse, noun, without)


def is_predicate(parse: Parse, word: int) -> bool:
    if parse.tags[word] in ("VERB", "AUX"):
        return parse.relations[word] not in _NOT_OF_VERBS
    return bool(parse.children[word]) and parse.child(word, "cop", "nsubj") is not None


def is_content(parse: Parse, word: int) -> bool:
    """Whether a noun's clause is its content, as in "the claim that it rained"."""
    subject = parse.child(word, "nsubj", "expl")
    if subject is None or parse.words[subject] in english.RELATIVES:
        return False
    is_claim = parse.words[parse.heads[word]] in english.CLAIMS
    return parse.labels[word] == "acl" or (is_claim and parse.has(word, ("that",)))


def _is_aside(parse: Parse, word: int, head: int) -> bool:
    if parse.tags[head] in ("VERB", "AUX") or not parse.is_set_off(word):
        return False
    if parse.has(word, english.CONDITIONALS) or is_quantified(parse, head):
        return False
    return not (parse.relations[word] == "appos" and is_address(parse, word))


def is_address(parse: Parse, word: int) -> bool:
    """Whether a bare name follows another, as in "Austin, Texas"."""
    head = parse.heads[word]
    return (
        parse.tags[word] == parse.tags[head] == "PROPN"
        and parse.child(word, "det", "nmod", "case", "amod") is None
        and "," in parse.words[head:word]
        and parse.has(head, ("in", "of", "at", "from", "to", "near"))
    )


def is_quantified(parse: Parse, word: int) -> bool:
    """Whether a noun is under a word such as "no", "all" or "few", as in "few of the men"."""
    while True:
        if parse.words[word] in english.QUANTIFIERS:
            return True
        for child in parse.under(word, "det", "amod", "advmod", "nummod", "cc"):
            if parse.words[child] in english.QUANTIFIERS or parse.has(child, english.QUANTIFIERS):
                return True
        if not (parse.relations[word] == "nmod" and parse.has(word, ("of",))):
            return False
        word = parse.heads[word]


def is_definite(parse: Parse, word: int) -> bool:
    """Whether a noun names something that exists, whatever is said of it."""
    return (
        parse.tags[word] in ("PROPN", "PRON")
        or parse.has(word, ("the", "this", "these", "those", "that"))
        or any(parse.labels[child] == "nmod:poss" for child in parse.children[word])
    )


def conjuncts(parse: Parse, word: int, words: Words) -> list[Words]:
    """A phrase for each member of a list joined by "and", with what the members share."""
    others = [x for x in parse.under(word, "conj") if words >> x & 1]
    if not others or len(others) >= MAX_CONJUNCTS or is_quantified(parse, word):
        return [words]
    joints = {parse.words[x] for other in others for x in parse.under(other, "cc")}
    is_last = parse.child(others[-1], "cc") is not None
    if joints != {"and"} or not is_last or parse.has(word, english.COLLECTIVES):
        return [words]
    if (
        parse.tags[word] == "NOUN"
        and parse.fine[word] == "NN"
        and parse.child(word, "det") is not None
        and (parse.child(others[0], "det") is None and parse.relations[word] == "nsubj")
    ):  # "The founder and president" is one person.
        return [words]
    rest = words
    for other in others + parse.under(word, "cc"):
        rest &= ~parse.below[other]
    after = rest >> others[-1] << others[-1]
    found = [parse.trimmed(rest)]
    for other in others:
        own = words & parse.below[other]
        for joint in parse.under(other, "cc"):
            own &= ~parse.below[joint]
        shared = after
        for child in parse.children[word]:
            if parse.relations[child] == "case" and parse.child(other, "case") is None:
                shared |= words & parse.below[child]
            elif parse.words[child] in english.PRIVATIVES:  # It may cover them all.
                return [words]
        found.append(parse.trimmed(own) | shared)
    return found


def shortened(parse: Parse, word: int, words: Words, is_subject: bool) -> Words:
    """A noun phrase without the adjectives and clauses that only narrow it.

    The caller knows that the clause around it is not negated, conditional or the like.
    """
    modifiers = [x for x in members(words) if parse.heads[x] == word]
    is_generic = is_subject and not is_definite(parse, word)  # "Hungry dogs bite."
    if parse.tags[word] not in ("NOUN", "PROPN") or is_generic or is_quantified(parse, word):
        return words
    for child in modifiers:
        if (
            parse.words[child] in english.RANKS
            or parse.words[child] in english.PRIVATIVES
            or parse.has(child, ("most", "least", "more", "less"))
            or parse.fine[child] in ("JJS", "JJR")
            or parse.relations[child] in ("nummod", "conj")
            or parse.has(child, english.PRIVATIVES)
        ):
            return words
    short = words
    for child in modifiers:
        relation = parse.relations[child]
        is_adjective = relation == "amod" and parse.tags[word] == "NOUN"
        is_phrase = parse.labels[child] == "nmod" and not parse.has(child, ("of", "between"))
        is_marked = any(
            parse.words[x] in english.NEGATIVES or parse.words[x] in english.PRIVATIVES
            for x in members(parse.below[child])
        )
        if (is_adjective or is_phrase or relation == "acl") and not is_marked:
            short &= ~parse.below[child]
    article, following, *_ = (*(parse.words[x] for x in members(short)), "", "")
    if article in ("a", "an") and (article == "an") != following.startswith(tuple("aeiou")):
        return words  # "an old car" cannot become "an car".
    return parse.trimmed(short) or words
