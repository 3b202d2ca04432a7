"""The transition system: arc-standard, with a swap for crossing arcs (Nivre, 2009).

A state is a row that describes the top of its stack, and points at the state that describes the
item below. So states share their past, and a step takes constant time. Row 0 is the empty stack.
The one word that is left at the end is the root.
"""

from collections.abc import Sequence

from spanwright.arrays import Ids
from spanwright.kernel import inline

SHIFT, LEFT, RIGHT, SWAP = range(4)  # LEFT makes the second word depend on the top one.
ACTIONS = ("shift", "left arc", "right arc", "swap")
NONE = -1
# The top item: its word, its outermost two children on each side, their counts, and its edges
WORD, LEFT1, LEFT2, RIGHT1, RIGHT2, LEFTS, RIGHTS, FIRST, LAST = range(9)
# BUFFER is the state whose SWAPPED item is first in the buffer, or 0 if the word NEXT is.
BELOW, NEXT, BUFFER, SWAPPED, SWAPS, BEFORE, ACTION = range(9, 16)
FIELDS = 16


@inline
def begin(states: Ids, start: int) -> None:
    for field in range(FIELDS):
        states[0, field] = NONE if field <= LAST and not LEFTS <= field <= RIGHTS else 0
    states[0, NEXT] = start


@inline
def rest_of(states: Ids, buffer: int) -> int:
    """The buffer without its first item, which was swapped."""
    return int(states[states[buffer, BEFORE], BUFFER])


@inline
def moves(states: Ids, state: int, start: int, end: int) -> int:
    """A bit for each action that is allowed; none when the parse is complete."""
    below = states[state, BELOW]
    allowed = int(states[state, BUFFER] > 0 or states[state, NEXT] < end) << SHIFT
    if below:
        in_order = states[below, WORD] < states[state, WORD]
        allowed |= (
            1 << LEFT | 1 << RIGHT | (in_order and states[state, SWAPS] < end - start) << SWAP
        )
    return allowed


@inline
def apply(states: Ids, state: int, action: int, new: int) -> None:
    below, buffer = states[state, BELOW], states[state, BUFFER]
    shifted = states[buffer, SWAPPED] if buffer else 0
    top = shifted if action == SHIFT else below if action == RIGHT else state
    for field in range(FIELDS):
        states[new, field] = states[top if field <= LAST else state, field]
    states[new, BEFORE], states[new, ACTION] = state, action
    states[new, BELOW] = state if action == SHIFT else states[below, BELOW]
    if action == SWAP:
        states[new, BUFFER], states[new, SWAPPED] = new, below
        states[new, SWAPS] += 1
    elif action != SHIFT:
        child, side = (below, LEFT1) if action == LEFT else (state, RIGHT1)
        states[new, side + 1], states[new, side] = states[new, side], states[child, WORD]
        states[new, LEFTS if action == LEFT else RIGHTS] += 1
        states[new, FIRST] = min(states[state, FIRST], states[below, FIRST])
        states[new, LAST] = max(states[state, LAST], states[below, LAST])
    elif buffer:
        states[new, BUFFER] = rest_of(states, buffer)
    else:
        states[new, WORD] = states[new, FIRST] = states[new, LAST] = states[state, NEXT]
        states[new, NEXT] += 1


@inline
def arc_of(states: Ids, state: int, action: int) -> tuple[int, int]:
    """The dependent and the head that LEFT or RIGHT would join."""
    top, second = states[state, WORD], states[states[state, BELOW], WORD]
    return (second, top) if action == LEFT else (top, second)


def _ranks(heads: Sequence[int]) -> list[int]:
    """Each word's place in the order in which no arcs cross."""
    family: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads):  # ~word stands for the word alone.
        family[word].append(~word)
        family[head].append(word)
    ranks, stack, done = [0] * len(heads), family[NONE][::-1], 0
    while stack:
        if (item := stack.pop()) < 0:
            ranks[~item], done = done, done + 1
        else:
            stack += reversed(family[item])
    return ranks


def _derive(
    heads: Sequence[int], ranks: Sequence[int], parts: Sequence[int]
) -> tuple[list[int], list[int]]:
    """The actions, and the words left on the stack."""
    waiting = [0] * (len(heads) + 1)  # Children not yet attached
    for head in heads:
        waiting[head] += 1
    stack, buffer, actions = list[int](), list(range(len(heads)))[::-1], list[int]()
    while True:
        action = SHIFT
        if len(stack) > 1:
            second, top = stack[-2:]
            if heads[second] == top and not waiting[second]:
                action = LEFT
            elif heads[top] == second and not waiting[top]:
                action = RIGHT
            elif ranks[top] < ranks[second] and not (buffer and parts[top] == parts[buffer[-1]]):
                action = SWAP
        if action == SHIFT and not buffer:
            return actions, stack
        actions.append(action)
        if action == SHIFT:
            stack.append(buffer.pop())
        elif action == SWAP:
            buffer.append(stack.pop(-2))
        else:
            waiting[heads[stack.pop(-2 if action == LEFT else -1)]] -= 1


def oracle(heads: Sequence[int]) -> list[int]:
    """The actions that build a tree with one root, whose head is NONE. Words count from 0.

    Swaps wait until the part of the tree that needs none is complete (Nivre and others, 2009).
    """
    words = range(len(heads))
    actions, tops = _derive(heads, words, words)
    if len(tops) == 1:
        return actions
    ranks, parts, is_top = _ranks(heads), list(words), set(tops)
    for word in words:
        while parts[word] not in is_top:
            parts[word] = parts[heads[parts[word]]]
    return _derive(heads, ranks, parts)[0]
