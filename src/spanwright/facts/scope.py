"""What a sentence does not simply assert: who says it, on what condition, and in what mood."""

from typing import NamedTuple

from spanwright.facts import english
from spanwright.facts.fact import ATTRIBUTION, CONDITION, Part
from spanwright.facts.phrases import (
    bare,
    is_content,
    is_definite,
    is_predicate,
    is_quantified,
    phrase,
)
from spanwright.facts.syntax import Parse, Words, first, members

HYPOTHETICAL = "hypothetical"
_EMBEDDED = ("ccomp", "csubj", "advcl", "acl", "parataxis", "xcomp")
_CLAUSES = frozenset(("root", "conj", *_EMBEDDED))
_FRAMING = frozenset(("obl", "advcl", "nmod", "parataxis", "acl", "ccomp"))
_OF_TELLERS = ("aux", "cop", "expl", "compound", "det", "amod", "nmod", "iobj", "obj")
_VERBS, _FINITE, _CONTRASTS = ("AUX", "VERB", "_"), ("VBZ", "VBD", "VBP"), ("but", "yet")
_CAME_TRUE = {"before", "until", "till", "so", "for", "than"}  # With a verb in the past
_NOT_NEGATIVE = ("not", "only"), ("not", "just"), ("not", "merely"), ("no", "."), ("no", "doubt")
_OPINIONS = ("in", "the", "opinion"), ("in", "the", "view"), ("in", "the", "words")
_CASES = ("in", "case", "of"), ("in", "the", "event"), ("in", "the", "absence")


class Scope(NamedTuple):
    attributions: tuple[Words, ...] = ()  # The outermost first
    conditions: tuple[Words, ...] = ()
    moods: tuple[str, ...] = ()

    def parts(self, parse: Parse) -> list[Part]:
        if not (self.attributions or self.conditions):
            return []
        found = [parse.part(ATTRIBUTION, words) for words in self.attributions]
        return found + [parse.part(CONDITION, words) for words in self.conditions]

    def in_mood(self, mood: str) -> "Scope":
        return self if mood in self.moods else self._replace(moods=(*self.moods, mood))


_PLAIN = Scope()


class Scopes:
    """Each word's scope, which is its head's and whatever its own clause adds."""

    def __init__(self, parse: Parse) -> None:
        self.parse, words = parse, parse.words
        self.negatives = parse.among(english.NEGATIVES)
        for word in members(self.negatives):
            if tuple(words[word : word + 2]) in _NOT_NEGATIVE:
                self.negatives ^= 1 << word
        verbs = (x for x in members(parse.among(english.MODAL_FORMS)) if parse.tags[x] in _VERBS)
        self.modals = parse.among(english.HEDGES) | sum(1 << x for x in verbs)
        self.framing: dict[int, str] = {}  # Each head of an attribution or a condition, and which
        frames: dict[int, list[int]] = {}  # Those of each clause
        for word, relation in enumerate(parse.relations):
            if relation in _FRAMING and (role := self._frame(word)):
                self.framing[word] = role
                frames.setdefault(self.clause_around(word), []).append(word)
        self._scopes = scopes = [_PLAIN] * (len(words) + 1)
        heads, relations = parse.heads, parse.relations
        for word in parse.order:
            scope = scopes[heads[word]]
            if relations[word] in _CLAUSES or word in self.framing:
                scope = self._entered(word, scope)
            for frame in frames.get(word, ()):
                told = parse.trimmed(parse.below[frame])
                if self.framing[frame] == ATTRIBUTION:
                    scope = scope._replace(attributions=(*scope.attributions, told))
                else:
                    scope = scope._replace(conditions=(*scope.conditions, told))
            scopes[word] = scope

    def __getitem__(self, word: int) -> Scope:
        return self._scopes[word]

    def modality(self, scope: Scope, words: Words) -> str | None:
        """The moods of a scope, and the modal verbs and adverbs among these words."""
        if not (words & self.modals or scope.moods):
            return None
        forms = (self.parse.words[x] for x in members(words & self.modals))
        return " ".join(dict.fromkeys([*scope.moods, *(english.MODALS.get(x, x) for x in forms)]))

    def subject(self, word: int) -> int | None:
        """The subject of a predicate, which may be that of an earlier or a higher one."""
        parse = self.parse
        while (found := parse.child(word, "nsubj", "csubj")) is None:
            if parse.relations[word] not in ("conj", "xcomp", "advcl") or parse.heads[word] < 0:
                break
            word = parse.heads[word]
        return found

    def exists(self, noun: int) -> bool:
        """Whether what describes a noun can stand alone. "No dog that barks" tells of no dog."""
        parse, word = self.parse, noun
        if is_quantified(parse, noun):
            return False
        if is_definite(parse, noun):
            return True
        while (word := parse.heads[word]) >= 0:
            if parse.words[word] in english.SEEKING or parse.relations[word] == "xcomp":
                return False
            if self.is_downward(word) or self.has_modal(word):
                return False
            if parse.child(word, "nsubj") is not None:
                break
        return not parse.has(noun, ("without",))

    def has_modal(self, word: int) -> bool:
        return any(self.modals >> x & 1 for x in self.parse.children[word])

    def _is_under_downward(self, word: int) -> bool:
        return self.parse.words[word] in english.DOWNWARD or self.parse.has(word, english.DOWNWARD)

    def has_downward_subject(self, word: int) -> bool:
        return (subject := self.subject(word)) is not None and self._is_under_downward(subject)

    def is_downward(self, word: int) -> bool:
        """Whether a predicate is negated or the like, so that saying less may say more."""
        return (
            self._is_under_downward(word)
            or bool(self.helpers(word) & self.negatives)
            or self.has_downward_subject(word)
        )

    def is_negated(self, words: Words, tops: Words) -> bool:
        """Whether a negative among the words reaches one of `tops` without leaving a clause."""
        parse = self.parse
        for word in members(words & self.negatives):
            while word >= 0 and not tops >> word & 1 and parse.relations[word] not in _EMBEDDED:
                word = parse.heads[word]
            if word >= 0 and tops >> word & 1:
                return True
        return False

    def helpers(self, word: int) -> Words:
        """The auxiliaries, negation and hedges that a conjunct shares with the first one."""
        parse, words = self.parse, 0
        while parse.relations[word] == "conj" and parse.child(word, "nsubj", "csubj") is None:
            head, own = parse.heads[word], parse.child(word, "aux", "cop")
            has_tense = parse.fine[word] in _FINITE and (
                parse.fine[head] != "VBN"  # "was built and opened" may be tagged as the past.
                or parse.fine[word] != "VBD"
                or parse.child(word, "obj", "xcomp", "ccomp") is not None
            )
            for child in parse.children[head]:
                if child > head:
                    break
                if parse.relations[child] in ("aux", "cop"):
                    is_modal = self.modals >> child & 1
                    if (own is None and (is_modal or not has_tense)) or (
                        is_modal and own is not None and parse.words[own] in ("be", "have")
                    ):
                        words |= 1 << child | parse.below[child] & self.negatives
                elif parse.relations[child] in ("advmod", "cc") and not parse.has(word, _CONTRASTS):
                    is_free = own is not None or (has_tense and parse.fine[head] not in _FINITE)
                    if not is_free or parse.has(word, ("or",)):
                        words |= (self.negatives | self.modals) & 1 << child
            word = head
        return words

    def teller(self, verb: int, told: int) -> Words:
        """The clause of a word, without what it tells: "Ana did not say"."""
        parse, words = self.parse, 0
        while True:
            words |= 1 << verb | self.helpers(verb)
            for child in parse.children[verb]:
                relation, below = parse.relations[child], parse.below[child]
                is_marked = relation in ("advmod", "obl", "cc") and below & (
                    self.negatives | self.modals
                )
                is_adverb = relation == "advmod" and parse.words[child] not in english.CONNECTIVES
                is_kept = relation in _OF_TELLERS or (
                    relation == "mark" and parse.words[child] == "to"
                )
                if child != told and (is_marked or is_adverb or is_kept):
                    words |= phrase(parse, child)
            is_object = parse.relations[verb] in ("obj", "obl") and parse.tags[verb] == "NOUN"
            if not (is_object or parse.relations[verb] == "xcomp") or parse.heads[verb] < 0:
                break
            words |= sum(1 << x for x in parse.under(verb, "case"))
            told, verb = verb, parse.heads[verb]  # "refused to say", "denied the report"
        subject = self.subject(verb)
        if parse.relations[verb] == "acl" and (
            subject is None or parse.words[subject] in english.RELATIVES
        ):
            words |= bare(parse, parse.heads[verb], parse.below[verb])
        elif subject is not None and subject != told:
            words |= phrase(parse, subject)
        return parse.trimmed(words) or words

    def _frame(self, word: int) -> str | None:
        """Whether a phrase says who vouches for its clause, or on what condition that holds."""
        parse = self.parse
        relation, form = parse.relations[word], parse.words[word]
        if not (solid := parse.below[word] & ~parse.punctuation) or parse.heads[word] < 0:
            return None
        start = first(solid)
        opening = parse.words[start]
        if word in (start, parse.heads[start]):  # The opening words are this phrase's own.
            lead = tuple(parse.words[start : start + 3])
            if opening == "according" or lead in _OPINIONS:
                return ATTRIBUTION
            if lead in _CASES:
                return CONDITION
        if relation in ("acl", "ccomp"):
            # "The firm, she said, has grown", whatever a parser makes of it
            subject = parse.child(word, "nsubj") if form in english.SAYING else None
            if (
                subject is None
                or not parse.below[subject] >> start & 1
                or opening in english.RELATIVES
            ):
                return None
            is_enclosed = parse.is_set_off(word) and parse.words[word + 1 : word + 2] in (
                [","],
                ["."],
            )
            is_bare = parse.child(word, "ccomp", "xcomp", "obj") is None
            return ATTRIBUTION if is_enclosed and is_bare else None
        if relation not in ("advcl", "parataxis"):
            return None
        is_inverted = opening in ("had", "should", "were") and start != word  # "Had she known"
        is_if = form in english.CONDITIONALS or parse.has(word, english.CONDITIONALS)
        if relation == "advcl" and (is_if or is_inverted):
            return CONDITION
        is_aside = relation == "parataxis" or opening == "as"
        is_bare = parse.child(word, "ccomp", "xcomp") is None
        return ATTRIBUTION if form in english.SAYING and is_aside and is_bare else None

    def clause_around(self, word: int) -> int:
        parse, word = self.parse, self.parse.heads[word]
        while parse.heads[word] >= 0 and not is_predicate(parse, word):
            word = parse.heads[word]
        return word

    def _entered(self, word: int, scope: Scope) -> Scope:
        """The scope of a clause, given that of its head."""
        parse = self.parse
        relation, head, below = parse.relations[word], parse.heads[word], parse.below[word]
        if word in self.framing:  # The "she said" of a quotation is not itself quoted.
            told, given = (tuple(x for x in some if x & ~below) for some in scope[:2])
            scope = Scope(told, given, scope.moods)
            return scope.in_mood(HYPOTHETICAL) if self.framing[word] == CONDITION else scope
        marks = {parse.words[x] for x in parse.children[word] if parse.relations[x] == "mark"}
        if head >= 0 and self._is_told(word, marks):
            scope = scope._replace(attributions=(*scope.attributions, self.teller(head, word)))
        if marks and relation != "xcomp":
            is_past = parse.fine[word] == "VBD" or parse.has(word, ("was", "were", "had"))
            unreal = marks & english.UNREALISED
            if (unreal and not (is_past and unreal <= _CAME_TRUE)) or {"as", "though"} <= marks:
                scope = scope.in_mood(HYPOTHETICAL)
        for child in parse.children[word]:
            if "?" in parse.words[child] and child > word:
                scope = scope.in_mood("question")
            elif (
                parse.relations[child] == "conj"
                and parse.has(child, english.ALTERNATIVES)
                and is_predicate(parse, child)
                and not self.helpers(child) & self.negatives  # "did not eat or drink"
            ):
                scope = scope.in_mood("alternative")
        if head < 0 and "?" in parse.words[-1]:
            scope = scope.in_mood("question")
        return scope

    def _is_told(self, word: int, marks: set[str]) -> bool:
        """Whether a clause is what its head says, thinks or judges."""
        parse = self.parse
        relation, head = parse.relations[word], parse.heads[word]
        if relation in ("ccomp", "csubj"):
            return True
        if relation == "acl":
            return is_content(parse, word)
        if relation == "parataxis":
            return parse.words[head] in english.SAYING
        if relation == "advcl" and parse.words[head] in english.SAYING:
            # In "It fell because it was old, she said", all before the verb is quoted.
            quoted = parse.child(head, "ccomp")
            if quoted is not None and quoted < word < head:
                return True
        # "said that it rained and that it snowed", whichever verb the parser joined it to
        return (
            marks == {"that"}
            and parse.relations[head] != "ccomp"
            and parse.words[head] in english.SAYING
        )
