"""Well-known part-of-speech tag sets: what each tag means, and its coarser equivalents."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice

from spanwright.doc import Doc
from spanwright.errors import CorpusError, SpanwrightError, choices, quoted
from spanwright.trees import retagged

_BLANK = "_"  # CoNLL-U's "no value"
_SAMPLE = 200  # Docs that show which column holds the tags

# On each line: a tag, its equivalent in each coarser set, and its description.
_UNIVERSAL12 = """\
ADJ   adjective
ADP   preposition or postposition
ADV   adverb
CONJ  conjunction
DET   determiner or article
NOUN  noun, common or proper
NUM   number
PRON  pronoun
PRT   particle or other function word
VERB  verb, auxiliaries included
X     anything else: foreign word, interjection, fragment
.     punctuation
"""
_UNIVERSAL17 = """\
ADJ    ADJ   adjective: green, older
ADP    ADP   preposition or postposition: in, during
ADV    ADV   adverb: very, soon
AUX    VERB  auxiliary or copula: is, has, should
CCONJ  CONJ  conjunction that joins equals: and, or
DET    DET   determiner: the, this, every
INTJ   X     interjection: oh, hello
NOUN   NOUN  common noun: cat, ideas
NUM    NUM   cardinal number: 7, seven
PART   PRT   particle: not, 's, the to of an infinitive
PRON   PRON  pronoun: she, who, something
PROPN  NOUN  proper noun: Maria, Berlin
PUNCT  .     punctuation
SCONJ  ADP   conjunction that opens a subordinate clause: if, because
SYM    X     symbol that stands for a word: %, +, an emoji
VERB   VERB  main verb: run, ate
X      X     anything else: unanalysed foreign word, fragment
"""
_PENN = """\
CC     CCONJ  CONJ  conjunction that joins equals: and, or
CD     NUM    NUM   cardinal number: 7, seven
DT     DET    DET   determiner: the, some
EX     PRON   DET   the there of "there is"
FW     X      X     foreign word
IN     ADP    ADP   preposition or subordinating conjunction: in, because
JJ     ADJ    ADJ   adjective: big
JJR    ADJ    ADJ   comparative adjective: bigger
JJS    ADJ    ADJ   superlative adjective: biggest
LS     X      X     marker of an item in a list: a), 1.
MD     AUX    VERB  modal verb: can, would
NN     NOUN   NOUN  singular or mass noun: cat, rice
NNS    NOUN   NOUN  plural noun: cats
NNP    PROPN  NOUN  singular proper noun: Berlin
NNPS   PROPN  NOUN  plural proper noun: Alps
PDT    DET    DET   word before a determiner: the all of "all the cats"
POS    PART   PRT   possessive ending: 's
PRP    PRON   PRON  personal pronoun: she, them
PRP$   PRON   PRON  possessive pronoun: my, their
RB     ADV    ADV   adverb: soon, not
RBR    ADV    ADV   comparative adverb: sooner
RBS    ADV    ADV   superlative adverb: soonest
RP     ADP    PRT   particle of a verb: the up of "give up"
SYM    SYM    X     symbol: +, =
TO     PART   PRT   to; in the web treebank, only before an infinitive
UH     INTJ   X     interjection: oh, yes
VB     VERB   VERB  verb in its base form: to take
VBD    VERB   VERB  verb in the past tense: took
VBG    VERB   VERB  present participle or gerund: taking
VBN    VERB   VERB  past participle: taken
VBP    VERB   VERB  present verb, other than third person singular: we take
VBZ    VERB   VERB  present verb, third person singular: takes
WDT    PRON   DET   interrogative or relative determiner: which, that
WP     PRON   PRON  interrogative or relative pronoun: who, what
WP$    PRON   PRON  whose
WRB    ADV    ADV   interrogative or relative adverb: where, how
#      SYM    .     pound sign
$      SYM    .     currency sign
``     PUNCT  .     opening quote
''     PUNCT  .     closing quote
-LRB-  PUNCT  .     opening bracket
-RRB-  PUNCT  .     closing bracket
(      PUNCT  .     opening bracket: another spelling of -LRB-
)      PUNCT  .     closing bracket: another spelling of -RRB-
,      PUNCT  .     comma
.      PUNCT  .     end of a sentence: . ? !
:      PUNCT  .     colon, semicolon, dash or ellipsis
ADD    PROPN  X     web or email address (web treebank)
AFX    ADJ    X     affix written apart: the mid of "mid - July" (web treebank)
GW     X      X     piece of a word that was split by mistake (web treebank)
HYPH   PUNCT  .     hyphen inside a compound (web treebank)
NFP    PUNCT  .     decorative punctuation or emoticon: ***, :) (web treebank)
XX     X      X     unintelligible or unfinished word (web treebank)
"""
_TWITTER = """\
N  NOUN   NOUN  common noun
O  PRON   PRON  pronoun that is not possessive: it, u
^  PROPN  NOUN  proper noun
S  NOUN   NOUN  noun or pronoun with a possessive ending: someone's
Z  PROPN  NOUN  proper noun with a possessive ending: Maria's
V  VERB   VERB  verb, auxiliaries included
L  PRON   PRON  noun or pronoun fused with a verb: i'm, he's
M  PROPN  NOUN  proper noun fused with a verb: Maria'll
A  ADJ    ADJ   adjective
R  ADV    ADV   adverb
!  INTJ   X     interjection: lol, yeah
D  DET    DET   determiner or possessive pronoun: the, my
P  ADP    ADP   preposition, subordinating conjunction or to
&  CCONJ  CONJ  conjunction that joins equals: and, but
T  ADP    PRT   particle of a verb: the up of "give up"
X  DET    DET   the there of "there is", or a word before a determiner
Y  PRON   DET   such a word fused with a verb: there's
#  X      X     hashtag that names the topic, outside the sentence
@  PROPN  X     mention of a user
~  X      X     marker of a retweet or a continuation: RT, the colon after it
U  PROPN  X     web or email address
E  SYM    X     emoticon
$  NUM    NUM   number
,  PUNCT  .     punctuation
G  X      X     anything else: abbreviated phrase, foreign word, symbol
"""


@dataclass(frozen=True, repr=False)
class TagSet:
    """`tags` describes each tag. `coarser` holds a mapping for each set that it maps to."""

    name: str
    title: str
    tags: dict[str, str]
    coarser: dict[str, dict[str, str]]

    def mapping(self, target: str) -> dict[str, str]:
        """Each tag's equivalent in a coarser set."""
        name = tagset(target).name
        if name not in self.coarser:
            pairs = (f"{one.name}:{other}" for one in TAGSETS.values() for other in one.coarser)
            raise SpanwrightError(
                f"{self.name} does not map to {name}: tags map only from fine to coarse. "
                f"Choose from: {', '.join(pairs)}."
            )
        return dict(self.coarser[name])

    def convert(
        self, docs: Iterable[Doc], target: str, *, label: str | int | None = None
    ) -> Iterator[Doc]:
        """Copies of Docs with a column mapped: `label`, or else the one most like this set."""
        mapping, rest = self.mapping(target) | {_BLANK: _BLANK}, iter(docs)
        head = list(islice(rest, _SAMPLE))
        fits = Counter(
            name
            for doc in head
            for name, tags in doc.token_layers.items()
            for tag in tags
            if tag in self.tags
        )
        column = max(fits, key=fits.__getitem__, default=None) if label is None else str(label)
        return (self._mapped(doc, column, mapping) for doc in chain(head, rest))

    def _mapped(self, doc: Doc, column: str | None, mapping: dict[str, str]) -> Doc:
        doc = doc.copy()
        if not doc.text.strip():
            return doc
        name = doc.find_layer(column) if column else None
        if name is None:
            wanted = quoted(column) if column else f"of {self.name} tags"
            raise CorpusError(
                f"{doc.where()}: there is no column {wanted}. Check the tag set and --label; "
                f"this input has {', '.join(doc.token_layers) or 'only words'}."
            )
        for token, tag in enumerate(doc.token_layers[name]):
            if tag not in mapping:
                raise CorpusError(
                    f"{doc.where(token)}: {quoted(tag)} in {name} is not a {self.name} tag. "
                    f"Correct it, or choose another column with --label. `spanwright tags "
                    f"{self.name}` lists the tags."
                )
        doc.token_layers[name] = [mapping[tag] for tag in doc.token_layers[name]]
        if doc.trees and name == "xpos":
            doc.trees = retagged(doc.trees, doc.token_layers[name])
        # Tags such as O and U may have been read as spans.
        doc.span_layers = {k: v for k, v in doc.span_layers.items() if v.column != name}
        return doc

    def __repr__(self) -> str:
        return f"TagSet({self.name!r}, {len(self.tags)} tags)"


def _parse(name: str, title: str, table: str, *coarser: str) -> TagSet:
    rows = [line.split(maxsplit=1 + len(coarser)) for line in table.splitlines()]
    maps = {other: {row[0]: row[i] for row in rows} for i, other in enumerate(coarser, 1)}
    return TagSet(name, title, {row[0]: row[-1] for row in rows}, maps)


TAGSETS = {
    one.name: one
    for one in (
        _parse("penn", "Penn Treebank, with web additions", _PENN, "universal17", "universal12"),
        _parse("twitter", "Twitter (Gimpel et al.)", _TWITTER, "universal17", "universal12"),
        _parse("universal17", "Universal Dependencies", _UNIVERSAL17, "universal12"),
        _parse("universal12", "Universal (Petrov et al.)", _UNIVERSAL12),
    )
}


def tagset(name: str) -> TagSet:
    """The tag set "penn", "twitter", "universal17" or "universal12"."""
    if (found := TAGSETS.get(str(name).lower())) is None:
        raise SpanwrightError(f"there is no tag set {quoted(name)}. {choices(str(name), TAGSETS)}")
    return found


def recognise(counts: Mapping[str, int]) -> TagSet | None:
    """The set that holds 95% of these tags, and of which they use at least a third."""

    def covered(one: TagSet) -> int:
        return sum(counts.get(tag, 0) for tag in one.tags)

    best = max(TAGSETS.values(), key=covered)
    used = len(best.tags.keys() & counts.keys())
    fits = covered(best) >= 0.95 * sum(counts.values()) and 3 * used >= len(best.tags)
    return best if fits else None
