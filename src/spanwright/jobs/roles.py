"""Train `roles`: parsers, then the finder of predicates, then the labeller of arguments."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from spanwright import options
from spanwright.arrays import Floats, bounds_of
from spanwright.corpora import labelled_docs, require_examples
from spanwright.doc import Doc
from spanwright.errors import SpanwrightError, named
from spanwright.features.tuples import Tuples
from spanwright.formats import Reading
from spanwright.jobs import role_data, role_scores
from spanwright.jobs.role_data import Corpus
from spanwright.learn import candidates
from spanwright.learn.candidate_scorer import CandidateScorer, best_of
from spanwright.learn.problem import Settings
from spanwright.pipeline import Model, load
from spanwright.roles import atoms, finder, labelling, templates
from spanwright.roles.atoms import Given
from spanwright.roles.finder import Proposed
from spanwright.roles.labeller import Lessons
from spanwright.roles.scene import Text
from spanwright.roles.targets import Targets
from spanwright.roles.words import Words
from spanwright.tasks import predicates
from spanwright.tasks.dependencies import ReducedParser
from spanwright.tasks.predicates import Finder
from spanwright.tasks.role_text import Reader, encoded
from spanwright.tasks.roles import RoleLabeller
from spanwright.tasks.span import SpanFinder
from spanwright.tokenizer import choose

LEARNERS = {"two-way": True, "one-way": False}  # Whether a second parser reads from the right
_FINDING = candidates.Schedule(least=1, smallest=1 / 16, refusing=True)
_PARTS, _FOLDS = 10, 5  # For counts of targets, and for their scorer


def read(data: Any, reading: Reading) -> list[Doc]:
    docs = list(labelled_docs(data, reading))
    require_examples(len(docs), data)
    return role_scores.with_words(docs)


class Training:
    """All but the last stage, which `model` can then run with any templates."""

    def __init__(
        self, docs: list[Doc], settings: Settings, learner: str | None = None, parser: Any = None,
        tagger: Any = None, vectors: Any = None,
    ) -> None:  # fmt: skip
        has_trees, self._credits = all(doc.trees for doc in docs), list[str]()
        both_ways = named("learner of roles", learner or "two-way", LEARNERS)
        entities = None if tagger is None else self._entities(tagger)
        if parser is None and has_trees:
            words = [word for doc in docs for word in doc.words]
            sample = [x.text for doc in docs[: choose.SAMPLE] for x in doc.sentences][
                : choose.SAMPLE
            ]
            self._tokenizer = choose.for_words(words, sample)
            corpus = role_data.gather(docs, self._tokenizer)
            syntax = role_data.learned(docs, both_ways, settings, vectors)
        else:
            if learner is not None or vectors is not None:
                raise SpanwrightError(
                    "learner and vectors are for training a parser on the data's trees. With "
                    "another's parser, or without trees, leave them out."
                )
            parsing, lender = options.carried_parser(
                "en" if parser is None else parser, ReducedParser
            )
            self._tokenizer, self._credits = lender.tokenizer, self._credits + lender.credits
            corpus = role_data.gather(docs, self._tokenizer)
            syntax = role_data.carried(parsing, corpus.batch)

        lexicon, batch = syntax.parsing.parser.lexicon, corpus.batch
        gold = (
            encoded([tree.bare() for doc in docs for tree in doc.trees or ()])
            if has_trees
            else None
        )
        arcs, chains = (gold[0] if gold else syntax.parses[0])[1]
        symbols = Counter(lexicon.taggers[0].states) + Counter(gold[1] if gold else ())
        for label, count in (Counter(arcs) + Counter(chains)).items():
            symbols.update(dict.fromkeys(label.partition("#")[0].split(), count))
        known = Words.of(
            symbols, corpus.names, corpus.words, syntax.table[:-1, 0], lexicon.words.count,
            corpus.arguments, corpus.inventory.modifiers, lexicon.vectors, settings.seed,
        )  # fmt: skip
        self._reader = reader = Reader(syntax.parsing, syntax.backward, entities, known)
        text = reader.of_parses(batch, syntax.table, syntax.parses)
        self._finder, guessed = _finder(reader, corpus, text, settings.seed)
        views = [Given(text, batch.bounds, corpus.places, known.of_predicates(guessed), False)]
        if gold:
            text = reader.of_parses(batch, syntax.table, [gold[0]], gold[1])
            views.append(
                Given(text, batch.bounds, corpus.places, known.of_predicates(corpus.names), True)
            )
        if corpus.inventory.menus is not None:  # The roles of a wrong frame teach nothing.
            views[0] = views[0]._replace(own=known.of_predicates(corpus.names))
        self._lessons = Lessons(
            views, corpus.names, corpus.arguments, corpus.inventory,
            reader.sizes(atoms.ATOMS, atoms.NUMBERS), settings.seed,
        )  # fmt: skip
        self._info = {
            "learner": learner or ("two-way" if syntax.backward else "one-way"),
            "parser": "own" if parser is None and has_trees else "carried",
            "sentences": len(batch.bounds) - 1, "tokens": len(corpus.words),
            "predicates": len(corpus.places), "arguments": len(corpus.arguments.roles),
            "names": len(known.names), "seed": settings.seed, "dev_score": None,
        }  # fmt: skip

    def _entities(self, given: Any) -> SpanFinder:
        model = given if isinstance(given, Model) else load(given)
        for annotator in model.annotators.values():
            if (
                isinstance(annotator, SpanFinder)
                and not annotator.columns
                and not annotator.functions
            ):
                self._credits += model.credits
                return annotator
        raise SpanwrightError(
            "for roles, tagger must be a model that finds entities from words alone, such as en."
        )

    def model(
        self, used: Sequence[str] = templates.ALL, schedule: labelling.Schedule = labelling.USUAL,
        credits: Iterable[str] = (),
    ) -> Model:  # fmt: skip
        labeller = self._lessons.labeller(used, schedule)
        annotator = RoleLabeller(self._reader, self._finder, labeller, dict(self._info))
        return Model(self._tokenizer, [annotator], [*self._credits, *credits])


def _finder(reader: Reader, corpus: Corpus, text: Text, seed: int) -> tuple[Finder, list[str]]:
    """The finder, and the name that one trained on the other parts gives each predicate.

    Each part's candidates come from the counts of the others, so that some words are new.
    """
    words, bounds, places = corpus.words, corpus.batch.bounds, corpus.places
    names, everything = np.array(corpus.names, object), Counter(words)
    parts: list[tuple[Proposed, Floats, np.ndarray]] = []
    for start, end in pairwise(
        bounds[np.linspace(0, len(bounds) - 1, _PARTS + 1).astype(int)].tolist()
    ):
        inside = (places[:, 0] >= start) & (places[:, 0] < end)
        others = (
            target
            for target, is_in in zip(corpus.targets, inside.tolist(), strict=True)
            if not is_in
        )
        targets, free = (
            Targets.of(others, everything - Counter(words[start:end])),
            np.zeros(len(words), np.bool_),
        )
        free[start:end], free[places[:, 0]] = True, False
        sites = finder.sites_of(targets, words, bounds, free, places[inside])
        proposed = predicates.proposer(reader, targets).propose(text, words, bounds, sites)
        owners = np.append(np.full(len(sites.places) - inside.sum(), -1), np.flatnonzero(inside))[
            proposed.sites
        ]
        is_right, sizes = (
            (owners >= 0) & (proposed.names == names[owners]),
            np.diff(proposed.bounds),
        )
        is_offered = np.diff(np.append(0, is_right.cumsum())[proposed.bounds]).repeat(sizes) > 0
        is_right |= (owners >= 0) & ~is_offered  # It still shows that the word is a predicate.
        parts.append((proposed, (~is_right).astype(np.float32), owners))
    tuples = Tuples(finder.TEMPLATES, predicates.sizes_of(reader))

    def learn(chosen: Iterable[int], only_predicates: bool) -> CandidateScorer:
        kept = [
            (
                proposed.atoms[mine],
                np.diff(proposed.bounds)[mine[proposed.bounds[:-1]]],
                costs[mine],
            )
            for proposed, costs, owners in map(parts.__getitem__, chosen)
            for mine in [owners >= -(not only_predicates)]
        ]
        found, sizes, costs = map(np.concatenate, zip(*kept, strict=True))
        return CandidateScorer.learn(tuples, found, bounds_of(sizes), costs, _FINDING, seed)

    guessed = names.copy()
    for fold in range(_FOLDS if corpus.inventory.menus is None else 0):
        scorer = learn((n for n in range(_PARTS) if n % _FOLDS != fold), only_predicates=True)
        for proposed, _, owners in parts[fold::_FOLDS]:
            best = best_of(scorer.scores(proposed.atoms), proposed.bounds)[0]
            best = best[owners[best] >= 0]
            guessed[owners[best]] = proposed.names[best]
    return Finder(
        predicates.proposer(reader, Targets.of(corpus.targets, everything)),
        learn(range(_PARTS), False),
    ), guessed.tolist()


def train(
    data: Any, *, reading: Reading, settings: Settings, credits: Iterable[str], dev: Any = None,
    learner: str | None = None, parser: Any = None, tagger: Any = None, vectors: Any = None,
) -> Model:  # fmt: skip
    docs, held_out = read(data, reading), None if dev is None else read(dev, reading)
    model = Training(docs, settings, learner, parser, tagger, vectors).model(credits=credits)
    if held_out:
        annotator = model.annotators["roles"]
        model.info["dev_score"] = role_scores.evaluate(
            model, annotator, held_out, "predicates"
        ).score
    return model
