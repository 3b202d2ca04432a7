"""CKY beside NLTK's ViterbiParser, on one and the same treebank PCFG."""

import argparse
import math
from pathlib import Path

from timing import alternate, heading, row, seconds

import spanwright as sw

LENGTHS = (6, 12)  # NLTK needs most of a minute for 20 words.


def _nltk_grammar(trees: list):
    """The plain PCFG, with names that NLTK's notation can spell."""
    import nltk

    names: dict[str, str] = {}
    rules = []
    for tree in trees:
        copy = nltk.Tree.fromstring(str(tree))
        for node in copy.subtrees():
            label = node.label()
            node.set_label(label if label.isalpha() else names.setdefault(label, f"T{len(names)}"))
        rules += copy.productions()
    return nltk.induce_pcfg(rules[0].lhs(), rules)


def _text(grammar) -> str:
    lines = [f"%start {grammar.start()}"]
    for rule in grammar.productions():
        pieces = list(map(str, rule.rhs()))
        if rule.is_lexical():
            if "'" in pieces[0] and '"' in pieces[0]:
                continue  # The notation has no escapes.
            pieces = [f'"{word}"' if "'" in word else f"'{word}'" for word in pieces]
        lines.append(f"{rule.lhs()} -> {' '.join(pieces)} [{rule.prob()!r}]")
    return "\n".join(lines)


def cky(options: argparse.Namespace, scratch: Path) -> None:
    """The first test sentence of each length whose words all occur in training."""
    import nltk

    train, test = (
        [tree for doc in sw.read(options.data / f"propbank-ewt/{x}.ptb.gz") for tree in doc.trees]
        for x in ("train", "test")
    )
    theirs = _nltk_grammar(train)
    ours, peer = sw.Grammar(_text(theirs)), nltk.ViterbiParser(theirs, max_time=None)
    known = set(ours.words)
    heading(f"Words ({len(ours.rules):,} rules)", "Spanwright", "NLTK", "Same best probability")
    for length in LENGTHS:
        words = next(t.words for t in test if len(t.words) == length and known.issuperset(t.words))
        (best,), found = ours.nbest(words, 1), []
        (fast,) = alternate(lambda words=words: seconds(ours.parse, words))
        slow = seconds(found.extend, peer.parse(words))
        same = math.isclose(found[0].prob(), best.probability, rel_tol=1e-9)
        row(
            str(length),
            f"{1000 * fast:.2f} ms, **{slow / fast:,.0f}x**",
            f"{slow:.1f} s",
            "yes" if same else "NO",
        )
