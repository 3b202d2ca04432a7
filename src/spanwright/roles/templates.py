"""The templates of arguments, in named groups. A template is the names of its atoms."""


def _each(first: str, *others: str) -> list[str]:
    """The first atoms with each of the others, which are parted by commas."""
    return [f"{first} {other.strip()}" for some in others for other in some.split(",")]


GROUPS = {
    # Gildea and Jurafsky (2002)
    "predicate": [
        "lemma", "name", "predicate.word position", "predicate.tag position type",
        *_each("name", "position voice, short_path position, type position voice"),
        *_each("lemma", "position voice, path"),
    ],
    "path": [
        *_each("path", "kind, voice position, head.word, first.word, votes, predicate.tag"),
        *_each("short_path", "position voice kind, position exact, votes position"),
        *_each("short_path", "bridge.word, top.word, governor.word, subject position"),
        "short_path support.word position",
    ],
    "phrase type": _each("type", "kind, position kind, kind votes, exact kind position"),
    "position": _each(
        "position", "distance type, distance length, verbs type, gap, gap type voice"
    ),
    "voice": _each(
        "voice", "auxiliary.word position type, first.word position, type subject position"
    ),
    "head word": [
        "head.word", "content.word", "head.tag position type",
        *_each("head.word", "position voice, type, content.word, content.tag, distance position"),
        *_each("content.word", "position, type"),
    ],
    "subcategorisation": _each("subcat", "type position, name type position, first.word"),
    "governing category": _each("governing", "type position voice, lemma type position"),
    # Xue and Palmer (2004)
    "syntactic frame": _each("frame", "voice, lemma voice, name, position predicate.tag"),
    "lexicalised type": [*_each("lemma", "type, rule"), "name type"],
    "lexicalised head": [
        *_each("lemma", "head.word, content.word, first.word, head.tag position"),
        *_each("name", "head.word, head.word content.tag"),
    ],
    "voice with position": _each("voice position", "type, predicate.supertag type, head.supertag"),
    "head of a PP parent": _each(
        "parent.word", "parent.type type, lemma parent.type, parent.type kind position"
    ),
    # Pradhan and others (2005)
    "partial path": _each(
        "partial_path", "position kind, type position nearer, head.supertag position"
    ),
    "first and last word": [
        "first.word", "last.word", "first.word second.word", "first.word last.word",
        *_each("first.word", "type position, kind, before.tag, length"),
        *_each("last.tag", "after.tag kind, after.word kind, first.tag type, kind position"),
        "before.word first.tag kind", "before.tag first.tag kind", "after.word lemma kind",
        "after.word kind votes", "before.word position type", "last.word after.word",
        "before.tag after.tag type position", "rule kind", "rule first.word", "type length kind",
    ],
    "siblings and parent": [
        *_each("around", "position, kind, head.word"),
        "left.type type right.type position", "left.word type position", "right.word type position",
        "parent.type type top.type position",
    ],
    "entities": [
        "head.entity position type", "content.entity head.word", "content.entity lemma position",
    ],
    "tree distance": [
        "steps position type", "clauses position type nearer", "clauses subject position type",
    ],
    "ordinal position": ["ordinal type position voice", "ordinal type position name"],
    "temporal cues": ["cue type", "cue first.word", "cue position length"],
    "predicate cluster": [
        *_each("cluster", "type position voice, head.word, frame voice"),
        *_each("predicate.class", "type position voice, first.word, content.class position"),
    ],
    # Beyond those
    "dependency path": [
        *_each("arcs", "position voice, type position kind, lemma position, bridge.word position"),
        "arcs head.word", "arcs head.supertag predicate.supertag",
        "support.word lemma position type",
    ],
    "word classes": [
        "head.class position type", "content.class head.word", "content.class position voice",
        "content.class name position",
    ],
}  # fmt: skip

# A first, cheap pass keeps the candidates that these give some chance of being an argument.
IDENTIFYING = [
    *_each("path", "kind, votes"), *_each("short_path", "position voice kind, subject position"),
    "type kind votes exact", "position distance type", "gap type kind", "head.word position kind",
    "lemma type position kind", "first.word kind", "last.tag after.tag kind", "after.word kind",
    "before.tag first.tag kind", "around position kind", "arcs position kind", "rule kind",
    "lemma first.word", "support.word position type", "predicate.tag position type kind",
]  # fmt: skip

ALL = tuple(template for group in GROUPS.values() for template in group)
