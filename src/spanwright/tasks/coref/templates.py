"""The features of the three choices. docs/coreference.md says what the names mean."""

from itertools import pairwise

BINS = (0, 1, 2, 3, 4, 5, 6, 8, 11, 16, 24, 40, 80, 200)  # The least count in each
NEAR = 16  # Words in a unit of the distance to a repetition


def _listed(text: str) -> list[str]:
    return [" ".join(template.split()) for template in text.split(",")]


HEADS = _listed("""
    wide, wide head.word, wide head.fine head.relation, head.ending head.tag, head.shape head.fine,
    head.word head.relation, head.type head.relation governor.tag, head.type governor.word,
    head.kind head.relation governor.word, head.kind head.relation governor.relation,
    wide head.fine first.form, head.fine first.form second.form, head.fine last.form,
    head.type before.word, head.type after.word, head.type before.fine after.fine,
    head.word before.form, head.word after.form, wide head.fine size, head.type governor.shape,
    wide head.kind head.keys_before, wide head.kind head.keys_after,
    head.kind head.keys_before head.keys_after, head.kind head.stems_before head.stems_after,
    head.kind head.keys_before first.form, head.kind head.keys_after first.form,
    head.kind head.relation head.keys_before, head.kind head.relation head.keys_after,
    head.kind before.form before.keys_before, head.kind before.form before.keys_after,
    wide last.kind last.keys_before, wide last.kind last.keys_after
""")

EDGES = _listed("""
    side cut beyond, side cut wide, side beyond head.type, side distance head.type,
    side cut inner.relation, side cut outer.relation, side cut inner.relation outer.relation,
    side cut outer.relation head.kind, side cut inner.relation head.kind,
    side wide outer.relation, side wide inner.relation, side cut edge.word, side cut outside.word,
    side edge.fine outside.fine, side edge.form outside.form, side outside.form next.form,
    side outside.form outer.relation, side edge.form inner.relation, side beyond edge.form,
    side beyond outside.form, side cut edge.shape outside.shape, side cut marks outside.form,
    side cut marks edge.form, side edge.relation outside.relation, side cut head.relation beyond,
    side head.fine edge.fine distance, side head.kind outside.form next.tag,
    side cut head.relation outer.relation, side outer.form outer.relation head.kind,
    side inner.form inner.relation head.kind, side cut head.word
""")

PAIRS = _listed("""
    linked m.head.type m.sure, linked m.head.word, linked m.head.fine m.first.form,
    linked m.head.kind m.first.word, linked m.head.kind m.last.word,
    linked m.head.type m.before.word, linked m.head.type m.after.word,
    linked m.head.kind m.length m.wide, linked m.head.type m.head.relation,
    linked m.head.type m.governor.word, linked m.head.kind m.head.keys_before m.sure,

    m.head.type a.head.type, m.head.kind a.head.kind a.sure, m.head.type a.head.word,
    m.head.word a.head.word, m.head.type a.first.form, m.head.type a.head.relation a.head.kind,
    m.head.kind a.before.form, m.head.kind a.after.form, m.head.kind a.length,
    m.head.type a.wide a.head.kind, m.head.type a.head.ending, m.head.type a.governor.word,
    m.head.kind a.place sentences, m.head.type a.head.keys_before a.head.kind,
    m.head.kind a.head.keys_after a.head.kind, m.head.type a.head.shape a.head.fine,
    m.head.word a.head.fine a.head.shape, m.head.type a.head.class,
    m.head.type a.head.class a.head.kind, lean, lean m.head.type, lean a.head.fine,

    m.head.type sentences, m.head.type mentions, m.head.kind a.head.kind sentences,
    m.head.kind a.head.kind mentions, m.head.type a.head.type sentences,
    m.head.type a.head.type nearer_type, m.head.type a.head.type quotes,
    m.head.kind a.head.kind nearer_head, m.head.kind match sentences,
    m.head.kind match nearer_match, m.head.kind m.head.relation a.head.relation sentences,
    m.head.kind a.head.kind gap, m.head.type nested a.head.kind,
    path m.head.relation a.head.relation, path m.head.type a.head.kind,
    path m.head.kind a.head.relation nested, m.head.kind same_governor match,

    match m.head.fine a.head.fine, match m.head.kind m.first.form, match m.head.kind a.first.form,
    match m.first.form a.first.form, match m.head.word, match m.sure a.sure,
    match words m.head.kind, match core m.head.kind, match capitals m.head.kind,
    match m.length a.length, match m.wide a.wide, match m.head.relation m.head.kind,
    match a.head.relation a.head.kind, match same_first same_fine m.head.kind,
    words m.head.kind a.head.kind, core m.first.form same_fine, match m.head.shape a.head.shape,
    capitals m.head.kind a.head.kind same_fine, match nested m.head.kind
""")


def _bins(unit: int = 1) -> list[str]:
    ranges = ((a * unit, b * unit - 1) for a, b in pairwise(BINS))
    return [*(f"{a}-{b}" if a < b else str(a) for a, b in ranges), f"{BINS[-1] * unit}+"]


_FLAG, _FEW, _SIDES = ["no", "yes"], ["0", "1", "2", "3+"], ["before", "after"]
_OVERLAPS = [
    f"{n} shared{x}" for n in ("0", "1", "2+") for x in ("", ", m more", ", a more", ", both more")
]
_OF_PAIRS = {
    "match": _listed("none, a's head in m, m's head in a, stem, head, up to head, content, text"),
    "path": _listed("far, under a, over a, sibling, grandchild, nephew, uncle, great-nephew"),
    "nested": ["no", "crossing", "inside"],
    "quotes": [f"{n} between, {side}" for n in _FEW for side in ("outside", "inside")],
    **dict.fromkeys(("mentions", "sentences", "gap"), _bins()),
    **dict.fromkeys(("words", "core", "capitals"), _OVERLAPS),
    **dict.fromkeys(("same_first", "same_fine", "same_governor"), _FLAG),
    **dict.fromkeys(("nearer_type", "nearer_match", "nearer_head"), _FEW),
}
# How `explain` spells the values of atoms that are numbers
VALUES = {
    **{name: ["(new)", *values] for name, values in _OF_PAIRS.items()},
    **{f"{x}s_{side}": ["never", *_bins(NEAR)] for x in ("key", "stem") for side in _SIDES},
    **dict.fromkeys(("length", "size", "distance"), _bins()),
    "linked": _FLAG,
}
