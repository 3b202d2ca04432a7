"""What the linker knows of each candidate, as small numbers; and the templates that read them."""

from collections.abc import Sequence

import numpy as np

from spanwright.arrays import Doubles, Ids, Ints, sorted_set
from spanwright.tasks.link.candidates import CHANGES, LOWERED, Candidates, CommonWords, Hits
from spanwright.tasks.link.knowledge import KINDS, LISTED
from spanwright.tasks.link.tally import Tally, greatest, places_in
from spanwright.tasks.link.text import CAPITALISED, SMALL, Mentions, Text
from spanwright.tasks.link.usage import Usage

_YES = ("no", "yes")
_TIMES = ("0", "1", "2-3", "4-7", "8-15", "16+")
_SHARES = ("all", *(f"1/{2**n}" for n in range(1, 8)), "none", "unseen")
_SHAPES = ("small", "capitalised", "capitals", "caseless", "first capital", "sentence edge")
_OVERLAPS = (0.25, 0.5, 1, 1.5, 2, 3, 4, 6)
_GAPS = (1e-6, 0.25, 0.5, 1, 2)
_OVERLAP_NAMES = ("0", *(f"{x}+" for x in _OVERLAPS))
_GAP_NAMES = ("0", "a little", *(f"{x}+" for x in _GAPS[1:]))
_FIRST_CAPITAL, _EDGE = 4, 5

# Each atom's values
VALUES: dict[str, Sequence[str]] = {
    "mention": ("found", "given"),
    "alias": KINDS,
    "length": ("1", "2", "3", "4+"),
    "shape": _SHAPES,
    "case": CHANGES,
    "also_small": _YES,  # The document has this one word in lower case too.
    "in_longer": _YES,  # The alias is part of a longer name.
    "in_smaller": _YES,  # It belongs to a smaller mention.
    "prior": _SHARES,  # The base's count, as a share of the alias's greatest
    "rivals": _TIMES,
    "linked": _SHARES,  # In training, the share of the alias's uses that were this entity
    "linked_docs": _SHARES,  # Likewise, of the documents that have the alias
    "alias_docs": _TIMES,
    "entity_docs": _TIMES,
    "description": _OVERLAP_NAMES,
    "description_behind": _GAP_NAMES,  # The best candidate's
    "context": _OVERLAP_NAMES,  # Overlap with the words near its mentions in training
    "context_behind": _GAP_NAMES,
    "named": _TIMES,  # How often the document has a name of the entity
    "named_longer": _YES,
    "words_before": _TIMES,  # In the mention, and outside the alias
    "words_after": _TIMES,
    "other_capitals": _TIMES,
    "shape_before": _SHAPES,  # Of the words beside the alias
    "shape_after": _SHAPES,
}
_WORDS = ("word", "before", "after", "first", "last", "left", "right")

TEMPLATES = [
    *VALUES,
    *(f"mention {atom}" for atom in ("alias", "linked", "before", "after", "left", "right")),
    "alias length shape", "alias case length", "alias named", "alias named_longer shape",
    "alias linked_docs alias_docs", "alias context", "alias description", "alias entity_docs",
    "mention in_longer alias", "mention linked alias_docs", "mention shape_before words_before",
    "mention shape_after words_after", "mention words_before words_after in_smaller",
    "mention words_before before", "mention words_after after", "mention words_before first",
    "mention words_after last", "mention word", "shape also_small", "shape named",
    "entity before", "entity after",
]  # fmt: skip


def sizes_of(usage: Usage, common: CommonWords) -> dict[str, int]:
    sizes = {atom: len(values) for atom, values in VALUES.items()}
    return sizes | dict.fromkeys(_WORDS, len(common.words) + 2) | {"entity": len(usage.base)}


def spelled(usage: Usage, common: CommonWords, atom: str, value: int) -> str:
    if atom == "entity":
        return usage.base.named(np.array([value]))[0]
    return (VALUES.get(atom) or ["(rare)", *common.words, "(sentence edge)"])[value]


def _times(counts: Ints) -> Ints:
    return np.array([1, 2, 4, 8, 16]).searchsorted(counts, "right")


def _shares(parts: np.ndarray, wholes: np.ndarray | float) -> Ints:
    halvings = np.rint(-np.log2((parts / np.maximum(wholes, 1)).clip(2**-7, 1))).astype(np.int64)
    return np.where(parts > 0, halvings, len(_SHARES) - 1 - np.greater(wholes, 0))


def _overlaps(name: str, overlaps: Doubles, groups: Ints) -> dict[str, Ints]:
    gaps = greatest(overlaps, groups) - overlaps
    return {
        name: np.searchsorted(_OVERLAPS, overlaps, "right"),
        f"{name}_behind": np.searchsorted(_GAPS, gaps, "right"),
    }


def _of_hits(text: Text, usage: Usage, hits: Hits) -> dict[str, np.ndarray]:
    """The atoms that do not depend on the mention around an alias."""
    starts, ends, entities = hits[:3]
    lengths, docs, is_name = ends - starts, text.docs[starts], hits.are_names(text)
    small = sorted_set((text.docs * text.size + text.folded)[text.cases == SMALL])
    is_small = places_in(small, docs * text.size + text.folded[starts]) >= 0
    # reach[t] is the end of the longest name or phrase that starts at t, or before it.
    is_firm = is_name | ((hits.kinds == LISTED) & (hits.changes < LOWERED))
    reach = np.zeros(text.size + 1, np.int64)
    np.maximum.at(reach, starts[is_firm] + 1, ends[is_firm])
    reach = np.maximum.accumulate(reach)
    bearers = np.unique(docs * len(usage.base) + entities, return_inverse=True)[1]
    is_name &= (reach[starts] < ends) & (reach[starts + 1] <= ends)
    case = text.case(starts, ends)
    is_initial = (case == CAPITALISED) & (lengths == 1) & text.opens[starts]
    form_docs = usage.count("form_docs", hits.forms)
    return {
        "alias": hits.kinds,
        "length": lengths.clip(max=4) - 1,
        "shape": np.where(is_initial, _FIRST_CAPITAL, case),
        "case": hits.changes,
        "also_small": is_small & (lengths == 1) & (case != SMALL),
        "in_longer": (reach[starts] >= ends) | (reach[starts + 1] > ends),
        "prior": _shares(usage.base.priors[hits.pairs], 1.0),
        "linked_docs": _shares(usage.count("link_docs", hits.forms, entities), form_docs),
        "alias_docs": _times(form_docs),
        "entity_docs": _times(usage.count("entity_docs", entities)),
        "named": _times(Tally.of(bearers[is_name]).get(bearers)),
        "named_longer": greatest(lengths * is_name, bearers) > lengths,
        "entity": entities,
    }


def atoms_of(
    text: Text, usage: Usage, common: CommonWords, hits: Hits, found: Candidates, bounds: Ints
) -> Ids:
    """(candidates, atoms)"""
    atoms = {name: values[found.hits] for name, values in _of_hits(text, usage, hits).items()}
    mine, groups = hits.take(found.hits), np.arange(len(bounds) - 1).repeat(np.diff(bounds))
    for name, profiles in ("description", usage.base.descriptions), ("context", usage.contexts):
        atoms |= _overlaps(name, profiles.overlaps(text, Mentions(*hits[:3]))[found.hits], groups)

    words, is_given = np.append(text.numbered_by(common.numbers), 0), found.given >= 0
    shapes = np.where(text.opens[:-1] & (text.cases == CAPITALISED), _FIRST_CAPITAL, text.cases)
    for name, values, edge, token, cut in (
        ("before", words, len(common.words) + 1, mine.starts - 1, mine.starts),
        ("after", words, len(common.words) + 1, mine.ends, mine.ends),
        ("left", words, len(common.words) + 1, found.starts - 1, found.starts),
        ("right", words, len(common.words) + 1, found.ends, found.ends),
        ("shape_before", shapes, _EDGE, mine.starts - 1, mine.starts),
        ("shape_after", shapes, _EDGE, mine.ends, mine.ends),
    ):
        atoms[name] = np.where(text.opens[cut], edge, values.take(token, mode="clip"))

    links, unlinked = usage.uses(mine.forms, mine.entities, is_given)
    tightness = (text.size - found.ends + found.starts) * is_given
    capitals = text.capitalised(found.starts + text.opens[found.starts], found.ends)
    inside = text.capitalised(mine.starts + text.opens[mine.starts], mine.ends)
    atoms |= {
        "mention": is_given,
        "in_smaller": is_given & (greatest(tightness, found.hits) > tightness),
        "rivals": _times(np.diff(bounds)[groups] - 1),
        "linked": _shares(links, unlinked + usage.count("linked", mine.forms)),
        "words_before": _times(mine.starts - found.starts),
        "words_after": _times(found.ends - mine.ends),
        "other_capitals": _times(capitals - inside),
        "word": words[mine.ends - 1],
        "first": words[found.starts],
        "last": words[found.ends - 1],
    }
    return np.stack([atoms[name] for name in sizes_of(usage, common)], axis=1, dtype=np.int32)
