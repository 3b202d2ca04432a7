"""Read the pattern language. docs/slots.md describes it."""

from collections.abc import Iterator
from typing import NamedTuple

from spanwright.errors import TemplateError, choices, quoted
from spanwright.facts.slots.nodes import (
    Branch,
    Condition,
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
    folded,
    parts_of,
)  # fmt: skip
from spanwright.facts.slots.scanner import Scanner
from spanwright.values import LABELS
from spanwright.values.forms import words

MAX_PARTS, MAX_DEPTH, MAX_PHRASE = 2000, 40, 30
# Each attribute of a token, and the model's layer that gives it
ATTRIBUTES = {
    "word": None, "lower": None, "case": None, "lemma": "lemma", "upos": "upos", "xpos": "xpos",
    "feats": "feats", "deprel": "dependencies", "entity": "spans",
}  # fmt: skip
_UPOS = words("ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X")
_CASES = "capital", "upper", "lower", "none"
_TYPES = _UPOS - {"X"} | {*LABELS, "PER", "ORG", "LOC"}
_RELATIONS = words(
    "acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj dep det discourse "
    "dislocated expl fixed flat goeswith iobj list mark nmod nsubj nummod obj obl orphan "
    "parataxis punct reparandum vocative xcomp"
)
_NAME = r"[^\W\d][\w-]*+"
_WORD = r"[^\s()\[\]{}<>|?*+!=;,\"“”]++"
_QUOTED = r"[\"“]((?:[^\"“”\\\n]|\\.)++)[\"”]"
_SHAPE = "Write `name: pattern`, `list name = a, b`, `let name = pattern` or `unless: pattern`."
_ESCAPE = 'To match one of ( ) [ ] { } < > | ? * + ! = ; # as a word, put it in "quotes".'


class Rule(NamedTuple):
    name: str | None  # None for a line that starts with `unless`
    pattern: Node | Tree
    where: str
    parts: list[Node | Tree]  # All, with repetitions and names written out
    against: frozenset[str] = frozenset()  # The names that an `unless` lists


def read_rules(text: str, name: str) -> list[Rule]:
    rules = list(_Reader(text, name).rules())
    names = dict.fromkeys(rule.name for rule in rules if rule.name)
    if not names:
        raise TemplateError(
            f"{name}: there are no patterns. Write one like `hired: WHO=[PER] joined`."
        )
    for rule in rules:
        for wrong in sorted(rule.against - names.keys()):
            raise TemplateError(
                f"{rule.where}: no pattern is named {wrong}. {choices(wrong, names)}"
            )
    return rules


class _Reader(Scanner):
    def __init__(self, text: str, name: str) -> None:
        super().__init__(text, name)
        self.named: dict[str, Node] = {}

    def rules(self) -> Iterator[Rule]:
        while self.next_statement():
            where = self.where()
            if head := self.take(rf"(list|let)\s+({_NAME})"):
                if head[2] in self.named:
                    raise self.error(f"<{head[2]}> is defined twice. Rename one.")
                self.expect("=", "=", _SHAPE)
                self.named[head[2]] = self._list() if head[1] == "list" else self._either(0)
                _written_out(self.named[head[2]], where)
            elif head := self.take(r"unless\b(?!-)([\w ,-]*):"):
                pattern, against = self._pattern(), words(head[1].replace(",", " "))
                yield Rule(None, pattern, where, _written_out(pattern, where), against)
            else:
                name = self.expect(rf"({_NAME})[^\S\n]*:", "a name and a colon", _SHAPE)[1]
                pattern = self._pattern()
                parts = _written_out(pattern, where)
                if not any(isinstance(part, Slot) for part in parts):
                    raise TemplateError(
                        f"{where}: {name} has no slot. Name a part, as in WHO=[PER]."
                    )
                yield Rule(name, pattern, where, parts)
            self.expect(r"(?=\n)|\Z", "the end of the line", f"Check the brackets. {_ESCAPE}")

    def _list(self) -> Words:
        phrases: list[tuple[str, ...]] = []
        while not phrases or (self.take(",") and not self.peek(r"\n|\Z")):
            if not (phrase := self._quoted()):
                while word := self.take(_WORD):
                    phrase += (folded(word[0]),)
            if not phrase or not self.peek(r",|\n|\Z"):
                self.expect("(?!)", "words and commas", "For a pattern, write `let` for `list`.")
            if len(phrase) > MAX_PHRASE:
                raise self.error(f"this phrase has over {MAX_PHRASE} words. Add commas.")
            phrases.append(phrase)
        return Words(frozenset(phrases))

    def _quoted(self) -> tuple[str, ...]:
        found = self.take(_QUOTED)
        return tuple(folded(found[1].replace('\\"', '"')).split()) if found else ()

    def _pattern(self) -> Node | Tree:
        tree = self._tree(0)
        return tree if tree.branches else tree.part

    def _tree(self, depth: int) -> Tree:
        part, branches = self._either(depth), list[Branch]()
        if self.take(r"\{"):
            while not branches or (self.take(";") and not self.peek(r"\}")):
                branches.append(self._branch(depth + 1))
            self.expect(r"\}", "; or }", "Write a word's dependents as { nsubj: ...; obj: ... }.")
        return Tree(part, tuple(branches))

    def _branch(self, depth: int) -> Branch:
        relation = r"(?:\"[^\"\n]+\"|\w+(?::[a-z]+(?=[:|?]))?)"
        found = self.expect(
            rf"(!?)({relation}(?:\|{relation})*)(\??):", "a relation and a colon",
            "Write `nsubj:`, `obj|obl:`, `obl?:` if it is optional, or `!advmod:` to forbid it.",
        )  # fmt: skip
        names = found[2].split("|")
        for name in names:
            if name[0] != '"' and name.partition(":")[0] not in _RELATIONS:
                raise self.error(
                    f"{name} is no relation of Universal Dependencies. If your parser has it, "
                    f'write "{name}". {choices(name, sorted(_RELATIONS))}'
                )
        relations = frozenset(name.strip('"') for name in names)
        return Branch(relations, found[1] or found[3], self._tree(depth))

    def _either(self, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise _too_deep(self.where())
        parts = [self._series(depth)]
        while self.take(r"\|"):
            parts.append(self._series(depth))
        return Either(tuple(parts)) if parts[1:] else parts[0]

    def _series(self, depth: int) -> Node:
        parts = [self._item(depth)]
        while not self.peek(r"[|){};\n]|\Z"):
            parts.append(self._item(depth))
        return Series(tuple(parts)) if parts[1:] else parts[0]

    def _item(self, depth: int) -> Node:
        if self.take("!"):
            return Not(self._repeated(depth))
        if slot := self.take(rf"({_NAME})[^\S\n]*="):
            return Slot(slot[1], self._repeated(depth))
        return self._repeated(depth)

    def _repeated(self, depth: int) -> Node:
        part = self._atom(depth)
        if mark := self.take(r"[?*+]"):
            if self.text[mark.start() - 1].isspace():
                raise self.error(f"{mark[0]} must touch the part that it repeats. {_ESCAPE}")
            return Repeat(part, int(mark[0] == "+"), 1 if mark[0] == "?" else None)
        if count := self.take(r"\{(\d{1,6})(?:, ?(\d{0,6}))?\}"):
            least, most = int(count[1]), None if count[2] == "" else int(count[2] or count[1])
            if most is not None and most < max(least, 1):
                raise self.error(
                    f"{count[0]} allows nothing. Write the least and the most: {{1,3}}."
                )
            return Repeat(part, least, most)
        return part

    def _atom(self, depth: int) -> Node:
        if self.take(r"\("):
            part = self._either(depth + 1)
            self.expect(r"\)", ")", "Close the group. Dependents in { } come after it.")
            return part
        if self.take(r"\["):
            return self._brackets()
        if name := self.take(rf"<({_NAME})>"):
            if name[1] not in self.named:
                known = choices(name[1], self.named) if self.named else ""
                raise self.error(
                    f"{name[0]} is not defined. Put its `list` or `let` above. {known}"
                )
            return self.named[name[1]]
        if phrase := self._quoted():
            return Series(tuple(Words(frozenset([(word,)])) for word in phrase))
        word = self.expect(rf",|{_WORD}", "a word, [...], <name> or (", _ESCAPE)[0]
        if word in _TYPES:
            raise self.error(f'{word} needs brackets. Write [{word}], or "{word}" for the word.')
        if word[1:].endswith(":"):
            raise self.error(
                f"{quoted(word)} stands inside a pattern. Start a new pattern without indenting "
                'it, put ; between dependents, or write ":" for a colon.'
            )
        return Words(frozenset([(folded(word),)]))

    def _brackets(self) -> Node:
        if found := self.take(rf"({_NAME}(?: ?\| ?{_NAME})*) *\]"):
            names = words(found[1].replace("|", " "))
            if not names & _UPOS:
                return Entity(names)
            if names - _UPOS:
                raise self.error(f"[{found[1]}] mixes tags and entities. Write ([NOUN] | [PER]).")
            return Test((Condition("upos", names, True),))
        conditions = []
        while not self.take(r"\]"):
            found = self.expect(
                r"(\w+) ?(!?)=",
                "attribute=value or ]",
                "Write [PER], [NOUN] or [lemma=be upos=AUX].",
            )
            if found[1] not in ATTRIBUTES:
                raise self.error(f"tokens have no {found[1]}. {choices(found[1], ATTRIBUTES)}")
            values = [self._value(found[1])]
            while self.take(r"\|"):
                values.append(self._value(found[1]))
            conditions.append(Condition(found[1], frozenset(values), not found[2]))
        return Test(tuple(conditions))

    def _value(self, attribute: str) -> str:
        found = self.expect(rf"{_QUOTED}|,|[^\s|\],\"]+", f"a value of {attribute}", "Add one.")
        value = (found[1] or found[0]).replace('\\"', '"')
        known = {"upos": sorted(_UPOS), "case": _CASES}.get(attribute)
        if known and not found[1] and value not in known:
            raise self.error(f"{attribute} is never {quoted(value)}. {choices(value, known)}")
        return folded(value) if attribute in ("lower", "lemma") else value


def _too_deep(where: str) -> TemplateError:
    return TemplateError(f"{where}: this pattern is over {MAX_DEPTH} levels deep. Split it up.")


def _written_out(pattern: Node | Tree, where: str) -> list[Node | Tree]:
    """Every part, as often as it will be compiled, if that is within the limits."""
    found, waiting = list[Node | Tree](), [(pattern, 0)]
    while waiting:
        node, depth = waiting.pop()
        found.append(node)
        copies = (node.most or node.least + 1) if isinstance(node, Repeat) else 1
        if depth > MAX_DEPTH:
            raise _too_deep(where)
        if len(found) + len(waiting) + copies * len(parts_of(node)) > MAX_PARTS:
            raise TemplateError(
                f"{where}: this pattern has over {MAX_PARTS:,} parts, with its names and counts "
                "written out. Put words in a `list`, which is one part, or use * for a count."
            )
        waiting += [(part, depth + 1) for part in reversed(parts_of(node))] * copies
    return found
