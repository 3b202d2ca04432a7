"""Learn a linker from linked mentions."""

from collections.abc import Sequence

import numpy as np

from spanwright.arrays import Floats, Ids, Ints, bounds_of
from spanwright.doc import LINKS
from spanwright.features.tuples import Tuples
from spanwright.learn.candidate_scorer import CandidateScorer
from spanwright.learn.candidates import Schedule
from spanwright.tasks.batch import Batch
from spanwright.tasks.link.atoms import TEMPLATES, atoms_of, sizes_of
from spanwright.tasks.link.candidates import CLOSES, OPENS, Candidates, CommonWords, Hits
from spanwright.tasks.link.knowledge import Entry, KnowledgeBase
from spanwright.tasks.link.linker import Linker
from spanwright.tasks.link.rules import with_rules
from spanwright.tasks.link.tally import joined, places_in
from spanwright.tasks.link.text import Mentions, Text, given_mentions, layer_mentions
from spanwright.tasks.link.usage import Usage

NO_ENTITY = frozenset(("", "NIL", "--NME--"))  # How corpora label a mention that has none
SCHEDULE = Schedule(passes=5, rate=0.1, dropout=0.25, least=2, refusing=True)
_FOLDS = 8
_LONGEST_ALIAS = 8  # Words of a training mention
_COMMON_WORDS = 500
_EDGE_WORDS, _EDGE_ENTITIES = 3, 5  # How many may open a mention; with how many entities each
_WRONG = 1e-3  # So small a cost leaves probabilities as they are.


def untrained(entries: Sequence[Entry]) -> Linker:
    usage = Usage.without_text(KnowledgeBase.of(entries))
    common = CommonWords([], np.zeros(1, np.uint8))
    sizes = sizes_of(usage, common)
    scorer = with_rules(Tuples(TEMPLATES, sizes), np.zeros((0, len(sizes)), np.int32), None)
    return Linker(usage, common, scorer, {"learner": "rules", "entities": len(usage.base)})


def _common_words(text: Text, usage: Usage, matches: Mentions, gold: Mentions) -> CommonWords:
    counts = np.bincount(text.folded)
    order = np.argsort(-counts, kind="stable")[: min(_COMMON_WORDS, (counts > 1).sum())]
    common = CommonWords([text.spellings[n] for n in order], np.zeros(len(order) + 1, np.uint8))
    hits, words = Hits.of(text, usage, matches), text.numbered_by(common.numbers)
    found = Candidates.inside(hits, gold)
    found = found.take(hits.entities[found.hits] == gold.labels[found.given])
    mine = hits.take(found.hits)
    before, after = mine.starts - found.starts, found.ends - mine.ends
    for edge, extra, tokens in (OPENS, before, found.starts), (CLOSES, after, found.ends - 1):
        chosen = (extra == 1) & (before + after == 1) & (words[tokens] > 0)
        keys = np.unique(mine.entities[chosen] * len(common.edges) + words[tokens[chosen]])
        counts = np.bincount(keys % len(common.edges), minlength=len(common.edges))
        best = np.argsort(-counts, kind="stable")[:_EDGE_WORDS]
        common.edges[best[counts[best] >= _EDGE_ENTITIES]] |= edge
    return common


def _examples(
    text: Text, usage: Usage, common: CommonWords, matches: Mentions, gold: Mentions
) -> tuple[Ids, Ints, Floats]:
    """Atoms, group sizes and costs: of the gold mentions as given, and of all that are found."""
    hits = Hits.of(text, usage, matches).with_short_forms(text)
    sought = Candidates.around(text, hits, common, gold.take(np.zeros(0, np.int64)))
    found, bounds = joined(Candidates.inside(hits, gold), sought).grouped(text, hits)
    places = places_in(text.key(gold.starts, gold.ends), text.key(found.starts, found.ends))
    is_wrong = np.append(gold.labels, -1)[places] != hits.entities[found.hits]
    atoms = atoms_of(text, usage, common, hits, found, bounds)
    return atoms, np.diff(bounds), (is_wrong * _WRONG).astype(np.float32)


def learn(batch: Batch, entries: Sequence[Entry] | None, seed: int) -> Linker:
    """Without entries, the base has the entities that the Docs link to.

    Each document is described by the counts of other documents, as a new one will be.
    """
    text, (links, ids) = Text(batch), layer_mentions(batch, [LINKS])
    is_listed = entries is not None
    entries = entries or [Entry(name) for name in ids if name not in NO_ENTITY]
    numbers = {name: n for n, name in enumerate(dict.fromkeys(entry.id for entry in entries))}
    entities = np.array([numbers.get(name, -1) for name in ids], np.int64)[links.labels]
    others, _ = given_mentions(batch, text)
    others = others._replace(labels=np.full(len(others.labels), -1))
    gold = Mentions.merged(text, links._replace(labels=entities), others)
    short = gold.take((gold.labels >= 0) & (gold.ends - gold.starts <= _LONGEST_ALIAS))
    words = batch.words.column()
    seen = ((" ".join(words[a:b]), entity) for a, b, entity in np.stack(short, axis=1).tolist())
    base = KnowledgeBase.of(entries, dict.fromkeys(seen))

    spans = gold, base.matches(text), base.matches(text, every=False)
    usage = Usage.of(base, is_listed, text, *spans)
    common = _common_words(text, usage, spans[1], gold)
    folds = (text.docs if len(batch.docs) >= _FOLDS else text.opens[:-1].cumsum()) % _FOLDS
    parts = []
    for fold in range(_FOLDS):
        rest = Usage.of(base, is_listed, text, *(x.take(folds[x.starts] != fold) for x in spans))
        held, matches = (x.take(folds[x.starts] == fold) for x in spans[:2])
        parts.append(_examples(text, rest, common, matches, held))
    atoms, sizes, costs = map(np.concatenate, zip(*parts, strict=True))
    tuples = Tuples(TEMPLATES, sizes_of(usage, common))
    learned = CandidateScorer.learn(tuples, atoms, bounds_of(sizes), costs, SCHEDULE, seed)
    info = {
        "learner": "logistic", "documents": len(batch.docs), "entities": len(base),
        "links": int((gold.labels >= 0).sum()), "unlinked": int((gold.labels < 0).sum()),
    }  # fmt: skip
    return Linker(usage, common, with_rules(tuples, atoms, learned), info)
