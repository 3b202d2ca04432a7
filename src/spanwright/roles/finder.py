"""Find the predicates in parsed text, and choose each one's roleset or frame."""

from array import array
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from spanwright.arrays import Flags, Ids, Ints, bounds_of, numbered, ranges
from spanwright.features.vectors import WordVectors
from spanwright.grammars.phrases import AFTER, LABEL, NONE, PARENT
from spanwright.kernel import kernel
from spanwright.roles.scene import ATTRIBUTES, Text, content_of, scene_of, word_of
from spanwright.roles.targets import LEVELS, SOURCES, Proposal, Targets, ending_of

_READ = {
    "this": ("word", "tag", "supertag", "class"), "before": ("word", "tag"),
    "next": ("word", "tag"),
    "second": ("word",), "auxiliary": ("word",), "governor": ("word", "tag", "class"),
    "subject": ("word", "class"), "sister": ("word", "tag"), "object": ("word", "class"),
    "other": ("word",), "support": ("word",),
}  # fmt: skip
_COLUMNS = np.array([(n, ATTRIBUTES.index(x)) for n, xs in enumerate(_READ.values()) for x in xs])
WORD_ATOMS = tuple(f"{name}.{x}" for name, attributes in _READ.items() for x in attributes)
SYMBOLS = ("parent.type", "sister.type", "other.type")
NUMBERS = {
    "voice": 4,
    "activity": LEVELS,
    "length": 4,
    "source": len(SOURCES),
    "share": LEVELS,
    "trust": LEVELS,
}
OWN = ("name", "ending")
ATOMS = (*WORD_ATOMS, *SYMBOLS, *NUMBERS, *OWN)

_REMEMBERED = 100_000  # Forms
_CONTEXTS = (
    "this.word", "this.tag", "before.word", "next.word", "next.word second.word",
    "before.tag this.tag",
    "this.tag next.tag", "governor.word", "subject.word", "sister.word", "object.word",
    "other.word",
    "sister.word object.word", "sister.type other.type", "sister.type voice", "this.supertag",
    "object.class", "subject.class", "governor.class", "auxiliary.word", "support.word",
    "sister.tag parent.type", "sister.word other.word",
)  # fmt: skip
TEMPLATES = [
    "name", "name source", "source share trust", "source activity this.tag",
    "source share this.tag",
    "source trust this.tag", "source ending this.tag", "length source", "name this.class",
    *(f"name {context}" for context in _CONTEXTS),
    *(f"ending {context}" for context in ("sister.type this.tag", "object.word", "next.word")),
    "activity before.word", "activity next.word", "activity this.tag governor.word",
    "activity this.supertag this.tag", "activity before.tag this.tag next.tag",
    "activity this.class this.tag",
]  # fmt: skip


@kernel
def _read(text: Text, bounds: Ints, tokens: Ints, sentences: Ints, columns: Ints, out: Ids) -> None:
    nodes = text.forest.nodes
    for n in range(len(tokens)):
        t, start, end = tokens[n], bounds[sentences[n]], bounds[sentences[n] + 1]
        scene, parent, sister = (
            scene_of(text, t),
            nodes[t, PARENT],
            nodes[t, AFTER],
        )
        sister = nodes[parent, AFTER] if sister == NONE else sister
        other = nodes[sister, AFTER]
        words = (
            t, t - 1 if t > start else NONE, t + 1 if t + 1 < end else NONE,
            t + 2 if t + 2 < end else NONE,
            word_of(text, scene.auxiliary), word_of(text, scene.governor),
            word_of(text, scene.subject),
            word_of(text, sister), word_of(text, content_of(text, sister)), word_of(text, other),
            word_of(text, scene.support),
        )  # fmt: skip
        for k in range(len(columns)):
            out[n, k] = text.table[words[columns[k, 0]], columns[k, 1]]
        k = len(columns)
        for node in parent, sister, other:
            out[n, k], k = nodes[node, LABEL], k + 1
        out[n, k] = scene.voice


class Sites(NamedTuple):
    """Stretches of words that may be predicates, in order. Those with one group compete."""

    places: Ints  # (N, 2)
    groups: Ints  # Rising from 0
    wanted: Flags  # Whether it is known to be one


class Proposed(NamedTuple):
    """Group g has the candidates bounds[g:g + 2], and none is empty."""

    sites: Ints
    names: np.ndarray
    atoms: Ids
    bounds: Ints


class _Menu(NamedTuple):
    names: list[str]
    atoms: bytes  # For each name, those that need no context


def sites_of(
    targets: Targets, words: Sequence[str], bounds: Ints, free: Flags, given: Ints
) -> Sites:
    """Each `free` word, alone and as the start of known phrases; and the `given` stretches."""
    tokens, phrases = np.flatnonzero(free), targets.phrases
    longer = [
        (t, t + length)
        for t in (tokens.tolist() if phrases else ())
        for length in phrases.get(words[t], ())
        if " ".join(words[t : t + length]) in targets.forms
        and t + length <= bounds[bounds.searchsorted(t, "right")]
    ]
    places = np.concatenate(
        [np.stack([tokens, tokens + 1], 1), np.array(longer, np.int64).reshape(-1, 2)]
    )
    places = places[places[:, 0].argsort(kind="stable")]
    groups = np.append(places[:, 0], len(words) + np.arange(len(given)))
    return Sites(np.concatenate([places, given]), groups, groups >= len(words))


class Proposer:
    """`names` and `endings` give the ids of those that have one."""

    def __init__(
        self, targets: Targets, vectors: WordVectors | None, names: Mapping[str, int],
        endings: Mapping[str, int],
    ) -> None:  # fmt: skip
        self.targets, self._vectors, self._names, self._endings = targets, vectors, names, endings
        self._menus: dict[tuple[str, bool], _Menu] = {}

    def _menu(self, form: str, proposals: list[Proposal]) -> _Menu:
        own, atoms = (self.targets.activity(form), min(form.count(" "), 3)), array("i")
        for name, *measures in proposals:
            atoms.extend(
                (*own, *measures, self._names.get(name, 0), self._endings.get(ending_of(name), 0))
            )
        return _Menu([proposal.name for proposal in proposals], atoms.tobytes())

    def _menus_of(self, keys: list[tuple[str, bool]]) -> list[_Menu]:
        """Of each form, and whether it is known to be a target."""
        menus = self._menus = self._menus if len(self._menus) < _REMEMBERED else {}
        new = [key for key in keys if key not in menus]
        found = self.targets.propose([x for x, _ in new], [x for _, x in new], self._vectors)
        menus.update({key: self._menu(key[0], some) for key, some in zip(new, found, strict=True)})
        return list(map(menus.__getitem__, keys))

    def propose(self, text: Text, words: Sequence[str], bounds: Ints, sites: Sites) -> Proposed:
        """`words` are in lower case."""
        places = zip(*sites.places.T.tolist(), strict=True)
        forms = [words[a] if b == a + 1 else " ".join(words[a:b]) for a, b in places]
        kinds, distinct = numbered(list(zip(forms, sites.wanted.tolist(), strict=True)))
        menus = self._menus_of(distinct)
        starts = bounds_of(len(menu.names) for menu in menus)
        sizes = np.diff(starts)[kinds]
        used, chosen = np.flatnonzero(sizes), ranges(starts[kinds], sizes)
        tokens = np.ascontiguousarray(sites.places[used, 0])
        context = np.empty((len(used), len(WORD_ATOMS) + len(SYMBOLS) + 1), np.int32)
        _read(text, bounds, tokens, bounds.searchsorted(tokens, "right") - 1, _COLUMNS, context)
        own = np.frombuffer(b"".join(menu.atoms for menu in menus), np.int32)
        own = own.reshape(-1, len(ATOMS) - context.shape[1])[chosen]
        owners = used.repeat(sizes[used])
        firsts = np.flatnonzero(np.diff(sites.groups[owners], prepend=-1))
        names = np.array([name for menu in menus for name in menu.names], object)[chosen]
        atoms = np.hstack([context.repeat(sizes[used], 0), own])
        return Proposed(owners, names, atoms, np.append(firsts, len(owners)))
