"""Head rules: which child of a phrase is its head."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from spanwright.errors import CorpusError, quoted
from spanwright.trees import Tree

# After Collins (1999), with the categories of later Penn treebanks. The searches of a rule are
# tried in turn. "<" takes the first child that matches and ">" the last; "|" joins equals.
_NOMINAL = "> POS|NN|NNS|NNP|NNPS|NX|NML|JJR|ADD < NP|PRP > $|ADJP|PRN CD JJ|JJS|RB|QP"
_CLAUSAL = "< VBZ|VBD|VBP|VB|MD VP"
_PENN = {
    "ADJP": "< NNS QP NN $ JJ VBN VBG ADJP JJR JJS ADVP NP DT FW RBR RBS SBAR RB",
    "ADVP": "> RB RBR RBS FW ADVP TO CD JJR JJ IN NP JJS NN",
    "CONJP": "> CC RB IN",
    "FRAG": "<",
    "INTJ": "<",
    "LST": "> LS",
    "NAC": "< NN NNS NNP NNPS NP NAC EX $ CD QP PRP VBG JJ JJS JJR ADJP FW",
    "NML": _NOMINAL,
    "NP": _NOMINAL,
    "NX": _NOMINAL,
    "PP": "< IN TO VBG VBN RP FW PP",
    "PRN": "<",
    "PRT": "> RP",
    "QP": "< $ IN NNS NN JJ RB DT CD QP JJR JJS",
    "RRC": "> VP NP ADVP ADJP PP",
    "S": "< TO VP S SBAR ADJP UCP NP",
    "SBAR": "< WHNP WHPP WHADVP WHADJP IN DT S SQ SINV SBAR FRAG",
    "SBARQ": "< SQ S SINV SBARQ FRAG",
    "SINV": f"{_CLAUSAL} S SINV ADJP NP",
    "SQ": f"{_CLAUSAL} SQ",
    "UCP": "<",
    "VP": "< TO|VBD|VBN|MD|VBZ|VB|VBG|VBP VP ADJP NN NNS NP",
    "WHADJP": "< WRB JJ ADJP",
    "WHADVP": "> WRB",
    "WHNP": "< WDT WP WP$ WHADJP WHPP WHNP",
    "WHPP": "< IN TO FW",
}
_PENN_TAGS = {tag for rule in _PENN.values() for tag in rule.replace("|", " ").split()} - {*_PENN}
_PENN_SHARE = 0.75  # A treebank is Penn's if the table names this much of its phrases and tags.

Search = tuple[bool, frozenset[str]]  # Whether it runs from the right, and what it accepts


def _searches(rule: str) -> list[Search]:
    """The last search accepts nothing, and only gives its direction to the default."""
    searches, backward = [], False
    for piece in rule.split():
        if piece in ("<", ">"):
            backward = piece == ">"
        else:
            searches.append((backward, frozenset(piece.split("|"))))
    return [*searches, (backward, frozenset())]


def is_tag(node: Tree) -> bool:
    """Whether a node of a treebank is a word's tag. It is an error if it is no phrase either."""
    if node.is_tag:
        return True
    if not node.children or len(subtrees(node)) < len(node.children):
        raise CorpusError(
            f"in {quoted(str(node))}, each word must be the only child of its tag, and each "
            "phrase must have words. Write them as in (NP (DT the) (NN dog))."
        )
    return False


def subtrees(node: Tree) -> list[Tree]:
    return [child for child in node.children if isinstance(child, Tree)]


@dataclass
class Heads:
    """Searches for each category. If all fail, the head is the first child that is no mark."""

    rules: dict[str, list[Search]]
    marks: frozenset[str] = frozenset()  # The tags of punctuation
    _found: dict[tuple[str, ...], int] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, trees: Iterable[Tree]) -> "Heads":
        """The Penn table if it fits this treebank, and learned rules for all that it lacks."""
        phrases, tags, wordlike = Counter[tuple[str, ...]](), Counter[str](), Counter[str]()
        for node in (item for tree in trees for item in tree.walk() if isinstance(item, Tree)):
            if is_tag(node):
                tags[node.label] += 1
                wordlike[node.label] += any(map(str.isalnum, str(node.children[0])))
            elif len(node.children) > 1:
                phrases[node.label, *(child.label for child in subtrees(node))] += 1
        marks = frozenset(tag for tag in tags if 2 * wordlike[tag] < tags[tag])
        rules = learned(phrases, marks)
        known_phrases = sum(count for labels, count in phrases.items() if labels[0] in _PENN)
        known_tags = sum(tags[tag] for tag in _PENN_TAGS | marks)
        if min(known_phrases / (phrases.total() or 1), known_tags / (tags.total() or 1)) >= (
            _PENN_SHARE
        ):
            rules |= {label: _searches(rule) for label, rule in _PENN.items()}
        return cls(rules, marks)

    def __call__(self, label: str, children: Sequence[str]) -> int:
        """The position of the head among children with these labels."""
        key = label, *children
        if key not in self._found:
            self._found[key] = self._search(label, children)
        return self._found[key]

    def _search(self, label: str, children: Sequence[str]) -> int:
        order = forward = range(len(children))
        for backward, accepted in self.rules.get(label, ()):
            order = forward[::-1] if backward else forward
            for position in order:
                if children[position] in accepted:
                    return position
        return next((position for position in order if children[position] not in self.marks), 0)


def learned(phrases: Counter[tuple[str, ...]], marks: frozenset[str]) -> dict[str, list[Search]]:
    """From the count of each (phrase, child, child...).

    A head is a child that its phrase seldom lacks, and that seldom stands in other phrases:
    children rank by P(child | phrase) P(phrase | child).
    """
    together: dict[str, Counter[str]] = defaultdict(Counter)
    anywhere, final = Counter[str](), Counter[tuple[str, str]]()
    for (label, *children), count in phrases.items():
        children = [child for child in children if child not in marks]
        for child in dict.fromkeys(children):
            together[label][child] += count
            anywhere[child] += count
            final[label, child] += count * ((child == children[-1]) - (child == children[0]))
    rules = {}
    for label, counts in together.items():
        strength = {child: count**2 / anywhere[child] for child, count in counts.items()}
        ranked = sorted(strength, key=strength.__getitem__, reverse=True)
        rules[label] = [(final[label, child] > 0, frozenset([child])) for child in ranked]
    return rules
