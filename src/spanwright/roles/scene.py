"""A predicate's place in one tree: its voice, its clause, and the verbs above it."""

from typing import NamedTuple

from spanwright.arrays import Ids
from spanwright.grammars.phrases import AFTER, BEFORE, FIRST, HEAD, LABEL, NONE, PARENT
from spanwright.kernel import helper, inline
from spanwright.roles import categories as are
from spanwright.roles.forest import Forest

# The columns of the table of words. Its last row, for no word, is zeros.
ATTRIBUTES = ("word", "tag", "class", "supertag", "cue", "entity", "perfect")
WORD, TAG, CLASS, SUPERTAG, CUE, ENTITY, IS_PERFECT = range(len(ATTRIBUTES))


class Text(NamedTuple):
    forest: Forest
    table: Ids
    categories: Ids  # Of each symbol


class Scene(NamedTuple):
    """All but the voice are nodes, or NONE."""

    voice: int
    auxiliary: int  # The verb just before it in its chain of verb phrases
    governor: int  # The head of the first phrase over it that it does not head
    support: int  # The nearest main verb above it
    subject: int  # The nearest noun phrase on its left, within its clause
    clause: int


@inline
def category(text: Text, node: int) -> int:
    return are.PLAIN if node == NONE else int(text.categories[text.forest.nodes[node, LABEL]])


@inline
def word_of(text: Text, node: int) -> int:
    """The row of a node's head word."""
    return NONE if node == NONE else int(text.forest.nodes[node, HEAD] % text.forest.size)


@inline
def is_verb(text: Text, node: int) -> bool:
    return are.VERB <= category(text, node) <= are.PARTICIPLE


@helper
def main_verb(text: Text, phrase: int) -> int:
    """The verb directly in a verb phrase, unless another verb phrase follows it."""
    nodes, verb = text.forest.nodes, NONE
    child = nodes[phrase, FIRST] if category(text, phrase) == are.VERBAL else NONE
    for _ in range(8):
        if child != NONE:
            if category(text, child) == are.VERBAL:
                return NONE
            verb = child if verb == NONE and is_verb(text, child) else verb
            child = nodes[child, AFTER]
    return int(verb)


@helper
def content_of(text: Text, node: int) -> int:
    """The node whose head says most: a preposition's object, or a clause's main verb."""
    nodes = text.forest.nodes
    for _ in range(6):
        kind, child, inner = category(text, node), nodes[node, FIRST], NONE
        if kind != are.PREPOSITIONAL and kind != are.CLAUSE and kind != are.VERBAL:
            break
        while child != NONE and inner == NONE:
            its = category(text, child)
            goes_on = its == are.VERBAL or (its == are.CLAUSE and kind != are.VERBAL)
            if goes_on or (kind == are.PREPOSITIONAL and its == are.NOMINAL):
                inner = child
            child = nodes[child, AFTER]
        if inner == NONE:
            break
        node = inner
    return node


@helper
def scene_of(text: Text, origin: int) -> Scene:
    nodes, node, in_chain = text.forest.nodes, origin, True
    auxiliary = governor = support = subject = clause = NONE
    for _ in range(12):
        above = nodes[node, PARENT]
        if above == NONE:
            break
        in_chain &= category(text, above) == are.VERBAL
        sister = nodes[node, BEFORE]
        for _ in range(6):
            if sister != NONE:
                if in_chain and auxiliary == NONE and node != origin and is_verb(text, sister):
                    auxiliary = sister
                if clause == NONE and subject == NONE and category(text, sister) == are.NOMINAL:
                    subject = sister
                sister = nodes[sister, BEFORE]
        if governor == NONE and nodes[above, HEAD] != origin:
            governor = nodes[above, HEAD]
        verb = main_verb(text, above)
        if support == NONE and verb != origin:
            support = verb
        if clause == NONE and category(text, above) == are.CLAUSE:
            clause = above
        node = above
    voice = (
        are.ACTIVE if is_verb(text, origin) else are.OF_NOUN * (category(text, origin) == are.NOUN)
    )
    if (
        category(text, origin) == are.PARTICIPLE
        and not text.table[word_of(text, auxiliary), IS_PERFECT]
    ):
        voice = are.PASSIVE
    return Scene(voice, auxiliary, governor, support, subject, clause)
