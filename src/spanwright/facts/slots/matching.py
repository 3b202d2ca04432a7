"""Match patterns in a sentence, in time proportional to its length times their size."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from spanwright.facts.slots.nodes import (
    Either,
    Entity,
    Node,
    Not,
    Repeat,
    Series,
    Slot,
    Test,
    Tree,
    Words,
)  # fmt: skip
from spanwright.facts.slots.sentences import Text

REACH = 40  # Tokens that a `!` sees, that a word of a tree covers, and on each side in a phrase
# Dependents that are no part of their head's phrase
_APART = frozenset(("case", "mark", "cc", "conj", "appos", "parataxis", "acl:relcl"))


class Found(NamedTuple):
    start: int
    end: int
    slots: dict[str, tuple[int, int]]


class _Edge(NamedTuple):
    """Where a slot opens or closes."""

    name: str
    closes: bool


class _Marks(NamedTuple):
    """The edges that a path has passed, the latest first."""

    edge: _Edge
    token: int
    earlier: "_Marks | None"


class Program:
    """An automaton. State 0 accepts; any other has a step to take, or none, and its successors."""

    def __init__(self, node: Node) -> None:
        self.steps: list[Words | Test | Entity | _Edge | Program | None] = [None]
        self.successors: list[list[int]] = [[]]  # The preferred one last
        self.start = self._compile(node, 0)

    def _state(self, step: "Words | Test | Entity | _Edge | Program | None", *then: int) -> int:
        self.steps.append(step)
        self.successors.append(list(then))
        return len(self.steps) - 1

    def _compile(self, node: Node, then: int) -> int:
        match node:
            case Series(parts):
                for part in reversed(parts):
                    then = self._compile(part, then)
                return then
            case Either(parts):
                return self._state(None, *(self._compile(part, then) for part in reversed(parts)))
            case Slot(name, part):
                inside = self._compile(part, self._state(_Edge(name, True), then))
                return self._state(_Edge(name, False), inside)
            case Not(part):
                return self._state(Program(part), then)
            case Repeat(part, least, most):
                state = then
                if most is None:
                    state = self._state(None, then)
                    self.successors[state].append(self._compile(part, state))
                for _ in range((most or least) - least):
                    state = self._state(None, then, self._compile(part, state))
                for _ in range(least):
                    state = self._compile(part, state)
                return state
        return self._state(node, then)


class Sentence:
    """Matches patterns between two tokens. `programs` keeps what has been compiled."""

    def __init__(self, text: Text, first: int, last: int, programs: dict[Node, Program]) -> None:
        self.text, self.first, self.last, self.programs = text, first, last, programs
        self._nearby: dict[tuple[Program, int], Found | None] = {}
        self._present: dict[Words | Entity, bool] = {}
        self._headed: dict[Node, dict[int, Found]] = {}

    def has(self, step: Words | Entity) -> bool:
        if step not in self._present:
            tokens = range(self.first, self.last)
            self._present[step] = any(self.text.ends(step, token, self.last) for token in tokens)
        return self._present[step]

    def find(self, pattern: Node | Tree) -> Iterator[Found]:
        if isinstance(pattern, Tree):
            words = sorted(self._stretches(pattern.part))
            yield from filter(None, (self._tree(pattern, word, True) for word in words))
            return
        # Past the end of the longest match, every state that was seen is a dead end for good.
        program, start = self._program(pattern), self.first
        seen: defaultdict[int, set[int]] = defaultdict(set)
        while start < self.last:
            found = self._longest(program, start, self.last, seen)
            seen.pop(start, None)
            if found and found.end > start:
                yield found
                seen.pop(start := found.end, None)
            else:
                start += 1

    def _program(self, node: Node) -> Program:
        if node not in self.programs:
            self.programs[node] = Program(node)
        return self.programs[node]

    def _longest(
        self, program: Program, start: int, limit: int, seen: defaultdict[int, set[int]]
    ) -> Found | None:
        """Search depth first, and visit each state at most once at each token."""
        end, best = -1, None
        waiting: list[tuple[int, int, _Marks | None]] = [(program.start, start, None)]
        while waiting:
            state, token, marks = waiting.pop()
            if state in seen[token]:
                continue
            seen[token].add(state)
            step, ends = program.steps[state], [token]
            if state == 0 and token > end:
                end, best = token, marks
            elif isinstance(step, _Edge):
                marks = _Marks(step, token, marks)
            elif isinstance(step, Program):
                ends = [] if self._near(step, token) else ends
            elif step is not None:
                ends = self.text.ends(step, token, limit)
            for stop in ends:
                waiting += [(then, stop, marks) for then in program.successors[state]]
        return None if end < 0 else Found(start, end, _slots(best))

    def _near(self, program: Program, start: int) -> Found | None:
        if (program, start) not in self._nearby:
            limit = min(self.last, start + REACH)
            self._nearby[program, start] = self._longest(program, start, limit, defaultdict(set))
        return self._nearby[program, start]

    def _stretches(self, node: Node) -> dict[int, Found]:
        """For each word, the first match that holds it and not its head."""
        if node not in self._headed:
            program, heads = self._program(node), self.text.heads
            headed = self._headed[node] = {}
            for start in range(self.first, self.last):
                if found := self._near(program, start):
                    for word in range(start, found.end):
                        if not start <= heads[word] < found.end:
                            headed.setdefault(word, found)
        return self._headed[node]

    def _tree(self, tree: Tree, word: int, is_top: bool = False) -> Found | None:
        if not (found := self._stretches(tree.part).get(word)):
            return None
        slots, taken = dict(found.slots), set()
        if isinstance(tree.part, Slot) and isinstance(tree.part.part, Test):
            whole = self.text.around.get(word)
            slots[tree.part.name] = whole or ((word, word + 1) if is_top else self._phrase(word))
        relations = self.text.columns["deprel"]
        for branch in tree.branches:
            fitting = (
                (dependent, below)
                for dependent in self.text.dependents.get(word, ())
                if relations[dependent] in branch.relations
                and (branch.need == "!" or dependent not in taken)
                and (below := self._tree(branch.tree, dependent))
            )
            first = next(fitting, None)
            if branch.need == ("!" if first else ""):
                return None
            if first:
                taken.add(first[0])
                slots |= first[1].slots
        return Found(found.start, found.end, slots)

    def _phrase(self, word: int) -> tuple[int, int]:
        """The unbroken stretch of a word and what depends on it, without outer punctuation."""
        heads, relations = self.text.heads, self.text.columns["deprel"]

        def belongs(token: int) -> bool:
            for _ in range(REACH):
                if heads[token] in (word, -1):
                    return heads[token] == word and relations[token] not in _APART
                token = heads[token]
            return False

        edges = []
        for step in -1, 1:
            edge = word
            for token in range(word + step, word + step * (REACH + 1), step):
                if not (self.first <= token < self.last and belongs(token)):
                    break
                edge = edge if relations[token] == "punct" else token
            edges.append(edge)
        return edges[0], edges[1] + 1


def _slots(marks: _Marks | None) -> dict[str, tuple[int, int]]:
    """Of several fillers of one slot, the last. A slot that took no token is left out."""
    slots, ends = dict[str, tuple[int, int]](), dict[str, list[int]]()
    while marks:
        (name, closes), token, marks = marks
        if closes:
            ends.setdefault(name, []).append(token)
        elif (end := ends[name].pop()) > token:
            slots.setdefault(name, (token, end))
    return slots
