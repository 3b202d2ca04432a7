"""How the task `roles` sees text: the parsers and taggers that it carries, and its own ids."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from spanwright.arrays import Ids, Ints, numbered
from spanwright.errors import CorpusError
from spanwright.features.templates import Functions
from spanwright.features.vectors import WordVectors
from spanwright.grammars import reduction
from spanwright.grammars.heads import Heads
from spanwright.modelfile import Folder, field, require
from spanwright.parsing import mirror
from spanwright.roles.categories import VOICES
from spanwright.roles.forest import Arcs, Forest
from spanwright.roles.pruning import KINDS
from spanwright.roles.scene import Text
from spanwright.roles.targets import SOURCES
from spanwright.roles.words import CUES, SHAPES, Words
from spanwright.tasks.batch import Batch
from spanwright.tasks.dependencies import ReducedParser
from spanwright.tasks.parser import Parser
from spanwright.tasks.span import SpanFinder
from spanwright.tasks.tagged import batch_tags, save_tagger
from spanwright.trees import Tree

_SPELLINGS: dict[str, Sequence[str]] = {
    "voice": VOICES, "kind": KINDS, "source": SOURCES, "position": ("before", "after", "over"),
    "votes": ("neither parse", "first parse", "second parse", "both parses"),
    "subject": ("none", "another", "this"), "exact": ("no", "yes"),
}  # fmt: skip


def backward_parses(
    parser: Parser, backward: Parser | None, table: Ids, bounds: Ints, beam: int
) -> list[Arcs]:
    """What a parser that reads from the right adds to the usual parse."""
    if backward is None:
        return []
    return [
        parser.labelled(
            mirror.heads(backward.heads(*mirror.words(table, bounds), beam)), table, bounds
        )
    ]


def encoded(trees: Sequence[Tree]) -> tuple[Arcs, list[str]]:
    """Bare trees as a parse, and their tags."""
    rules = Heads.of(trees)
    heads, *layers = (
        list(chain(*x))
        for x in zip(*(reduction.encode(tree, rules) for tree in trees), strict=True)
    )
    return (np.array(heads, np.int64), layers), [tag for tree in trees for tag in tree.tags]


@dataclass(eq=False)
class Reader:
    parsing: ReducedParser
    backward: Parser | None  # It differs only in the weights of its actions.
    entities: SpanFinder | None
    words: Words

    @property
    def vectors(self) -> WordVectors | None:
        return self.parsing.parser.lexicon.vectors

    @cached_property
    def _entity_types(self) -> tuple[Ints, list[str]]:
        return numbered(self.entities.types if self.entities else ["O"])

    def text(self, batch: Batch, by_own_trees: bool = False) -> Text:
        """From the parsers, or else from the trees that the Docs have."""
        parser, beam = self.parsing.parser, self.parsing.beam
        table = parser.lexicon.read(batch)
        if not by_own_trees:
            more = backward_parses(parser, self.backward, table, batch.bounds, beam)
            return self.of_parses(batch, table, [parser.parse(batch, beam), *more])
        for doc in (doc for doc in batch.docs if not doc.trees):
            raise CorpusError(f"{doc.where()}: there are no trees to start from. Give it a parse.")
        arcs, tags = encoded([tree.bare() for doc in batch.docs for tree in doc.trees or ()])
        return self.of_parses(batch, table, [arcs], tags)

    def of_parses(
        self, batch: Batch, table: Ids, found: Sequence[Arcs], tags: Sequence[str] = ()
    ) -> Text:
        """`table` is the parser's. Its tags serve, unless others are given."""
        words, states = self.words, self.parsing.parser.lexicon.taggers[0].states
        symbols = words.symbols_of(tags) if tags else words.symbols_of(states)[table[:-1, 1] - 1]
        entities = np.zeros(len(symbols), np.int32)
        if self.entities:
            entities[:] = self._entity_types[0][batch_tags(self.entities, batch)]
        tokens, types = batch.words.distinct()
        own = words.table(
            types.column(), tokens, table[:-1, 0], symbols, table[:-1, 3], entities, self.vectors
        )
        return Text(
            Forest.of(found, batch.bounds, symbols, words.ids["symbol"]), own, words.categories
        )

    def sizes(self, atoms: Sequence[str], numbers: dict[str, int]) -> dict[str, int]:
        """How many values each atom has; 1 for those that the caller knows."""
        known = self.words.sizes() | numbers
        known["supertag"] = len(self.parsing.parser.lexicon.taggers[2].states) + 1
        known["entity"] = len(SHAPES) + len(self._entity_types[1])
        return {atom: known.get(atom.rpartition(".")[2], 1) for atom in atoms}

    def value(self, atom: str, number: int, roles: Sequence[str]) -> str:
        kind, lexicon = atom.rpartition(".")[2], self.parsing.parser.lexicon
        if kind in ("word", "supertag"):
            return lexicon.value(".word" if kind == "word" else ".role", number)
        if kind == "cue":
            return roles[min(CUES - number, len(roles) - 1)] if number else "none"
        names = {
            **_SPELLINGS, **self.words.spellings, "entity": [*SHAPES, *self._entity_types[1][1:]],
            **dict.fromkeys(("tag", "type", "governing"), ("(none)", *self.words.symbols[1:])),
        }.get(kind, ())  # fmt: skip
        return names[number] if number < len(names) else str(number)

    def save(self, folder: Folder) -> dict[str, Any]:
        if self.backward:
            self.backward.save_actions(folder.folder("backward"))
        return {
            "parsing": self.parsing.save(folder), "backward": self.backward is not None,
            "entities": self.entities and save_tagger(self.entities, folder.folder("entities")),
            **self.words.save(folder),
        }  # fmt: skip

    @classmethod
    def load(
        cls, record: dict[str, Any], folder: Folder, functions: Functions, where: str
    ) -> "Reader":
        parsing = ReducedParser.load(field(record, "parsing", dict), folder, functions, where)
        parser, backward, entities = parsing.parser, None, None
        require(len(parser.lexicon.taggers) == 3 and not parser.crossing, "the parser is wrong")
        if field(record, "backward", bool):
            features, weights = Parser.load_actions(folder.folder("backward"), parser.tuples)
            backward = replace(parser, features=features, weights=weights)
        if record["entities"]:
            entities = SpanFinder.load(
                record["entities"], folder.folder("entities"), functions, where
            )
            require(not entities.columns, "a finder of entities that is carried reads only words")
        return cls(
            parsing,
            backward,
            entities,
            Words.load(record, folder, parser.lexicon.words.count, parser.lexicon.vectors),
        )
