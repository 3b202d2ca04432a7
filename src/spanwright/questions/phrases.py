"""Tagged English words, and what can be read off a run of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spanwright.doc import Doc


def among(words: str) -> frozenset[str]:
    return frozenset(words.split())


AUXILIARIES = among("be do have")
PRONOUNS = among(
    "i me you he him she her it we us they them himself herself itself themselves "
    "my your his its our their"
)
NO_ONE = among("no nobody nothing none neither")
_EMPTY = among(
    "a an the that this someone somebody something somewhere anyone anything ever not n't never"
)
_TIMES = among(
    "january february march april may june july august september october november december "
    "monday tuesday wednesday thursday friday saturday sunday yesterday today tomorrow tonight "
    "noon midnight dawn dusk morning afternoon evening night day week month year hour minute "
    "spring summer autumn winter o'clock"
)


class Word(NamedTuple):
    text: str
    start: int
    end: int
    tag: str  # Of the Penn Treebank
    lemma: str  # In lower case

    @property
    def lower(self) -> str:
        return self.text.lower().replace("’", "'")

    @property
    def is_verb(self) -> bool:
        return self.tag.startswith("VB")

    @property
    def is_auxiliary(self) -> bool:
        """Whether it could be one."""
        return self.tag == "MD" or (self.lemma in AUXILIARIES and self.is_verb)

    @property
    def is_preposition(self) -> bool:
        return self.tag in ("IN", "TO", "RP")

    @property
    def is_content(self) -> bool:
        is_grammar = self.is_preposition or self.is_auxiliary or self.tag in ("POS", "CC")
        is_word = self.tag[0] != "W" and any(map(str.isalnum, self.text))
        return is_word and not is_grammar and self.lower not in _EMPTY

    def is_among(self, others: Sequence["Word"]) -> bool:
        return any(self.lemma == other.lemma or self.lower == other.lower for other in others)


Phrase = list[Word]


def words_of(doc: Doc) -> Phrase:
    return [Word(t.text, t.start, t.end, t["xpos"], t["lemma"].lower()) for t in doc.tokens]


def preposition(phrase: Phrase) -> str | None:
    return phrase[0].lower if phrase[1:] and phrase[0].is_preposition else None


def bare(phrase: Phrase) -> Phrase:
    """Without its preposition, or its possessive ending."""
    end = len(phrase) - (len(phrase) > 1 and phrase[-1].tag == "POS")
    return phrase[bool(preposition(phrase)) : end] or phrase


def _conjuncts(phrase: Phrase) -> Iterator[Phrase]:
    """The nouns in apposition or coordination, each up to the modifiers that follow it."""
    part: Phrase = []
    is_open = True
    for word in bare(phrase):
        if word.text in (",", "(") or word.tag == "CC":
            yield part
            part, is_open = [], True
        elif part and (word.is_preposition or word.tag[0] == "W" or word.lower == "that"):
            is_open = False
        elif word.is_verb and part and part[-1].tag.startswith("NN"):
            part, is_open = [*part, word], False
        elif is_open:
            part = [] if word.tag == "POS" else [*part, word]
    yield part


def heads(phrase: Phrase) -> Phrase:
    """The words that say what a phrase names: "keys", not "car", in "the car keys".

    All of a name counts, and so does a noun before it, as in "the baker Ana Lopez".
    """
    found: Phrase = []
    for part in _conjuncts(phrase):
        if part and part[0].tag[0] == "W":
            continue
        for word in reversed([word for word in part if word.is_content]):
            found.append(word)
            if not word.tag.startswith("NNP") and not word.is_verb:
                break
    return found


def is_noun_phrase(phrase: Phrase) -> bool:
    return not preposition(phrase) and any(w.tag[:2] in ("NN", "PR", "CD") for w in heads(phrase))


def is_time(phrase: Phrase) -> bool:
    return any(w.lemma in _TIMES or (w.tag == "CD" and w.text[0].isdigit()) for w in heads(phrase))
