"""Train `tag` or `spans` on CRFsuite's data files, which list every token's features."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from spanwright.arrays import batched, bounds_of
from spanwright.doc import Doc
from spanwright.errors import CorpusError, SpanwrightError
from spanwright.features.listed_lines import read_lines
from spanwright.features.listed_scorer import ListedScorer
from spanwright.formats.crfsuite_data import ATTRIBUTES, WEIGHT
from spanwright.learn.batch import penalties
from spanwright.learn.examples import Gatherer
from spanwright.learn.listed import DEFAULTS, Training
from spanwright.learn.problem import Settings
from spanwright.names import Vocabulary
from spanwright.tasks import corpus, listed
from spanwright.tasks.batch import column_of
from spanwright.tasks.calibration import calibrated
from spanwright.tasks.corpus import Wanted
from spanwright.tasks.lexicon import Lexicon
from spanwright.tasks.network import MAX_LABELS
from spanwright.tasks.sequence import SequenceAnnotator
from spanwright.tasks.training import about

_ALGORITHMS = {"crf": "adagrad", "crf-lbfgs": "lbfgs", "perceptron": "ap"}
_TEMPLATE_OPTIONS = (
    "features", "functions", "columns", "vectors", "gazetteer", "patterns", "weights", "label",
    "skip_chain",
)  # fmt: skip
_PERCEPTRON_PASSES = 20


def train(
    kind: type[SequenceAnnotator], docs: Iterable[Doc], dev: Iterator[Doc] | None, learner: str,
    settings: Settings, unknown: str | None, start: SequenceAnnotator | None, used: set[str],
) -> SequenceAnnotator:  # fmt: skip
    for option in sorted(used.intersection(_TEMPLATE_OPTIONS)):
        raise SpanwrightError(
            f"a CRFsuite data file lists its own labels and features. Leave {option} out or, if "
            "this is a file of words and columns, pass --from conll."
        )
    if learner not in _ALGORITHMS:
        raise SpanwrightError(f"for a CRFsuite data file, use {' or '.join(_ALGORITHMS)}.")
    earlier = start and start.model.scorer
    if not isinstance(earlier, ListedScorer | None):
        raise SpanwrightError("the model to start from was not trained on CRFsuite data files.")
    gatherer, weights = Gatherer(vocabulary := Vocabulary()), list[float]()

    def gathering() -> Iterator[Doc]:
        for some in batched(docs, lambda doc: len(doc.token_offsets), 1 << 11):
            lines = [line for doc in some for line in column_of(doc, ATTRIBUTES)]
            lengths = np.concatenate([np.diff(doc.sentence_bounds) for doc in some])
            gatherer.add(read_lines(lines, bounds_of(lengths)))
            for doc in some:
                doc.token_layers.pop(ATTRIBUTES, None)  # Frees the text.
                weights.extend(corpus.weights_of(doc, WEIGHT))
                yield doc

    wanted = Wanted(kind.task == "spans", unknown=unknown)
    found = corpus.from_docs(gathering(), wanted)
    gold, states = kind.encode(found, start.states if start else ())
    if len(states) > MAX_LABELS:
        raise CorpusError(
            f"there are {len(states):,} different labels, but the limit is {MAX_LABELS:,}. In a "
            "CRFsuite data file the label comes first. For words and columns, pass --from conll."
        )
    if earlier:
        vocabulary.add(earlier.tables.attributes)
    method, (c1, c2) = DEFAULTS[_ALGORITHMS[learner]], penalties(settings)
    most = _PERCEPTRON_PASSES if learner == "perceptron" else method.max_iterations
    method = replace(
        method, c1=c1, c2=c2, max_iterations=settings.iterations or most, seed=settings.seed,
        all_possible_states=settings.pairs == "all", all_possible_transitions=True,
        threads=settings.threads,
    )  # fmt: skip
    iterations: list[object] = []
    tables = Training(
        gatherer.examples(gold, np.array(weights, np.float32)), vocabulary.names, states, method,
        earlier.tables if earlier else None, kind.allowed(states),
    ).run(iterations.append)  # fmt: skip
    info = about(learner, settings, found, len(iterations))
    lexicon = Lexicon.count(found.types, found.tokens, gold)
    trained = listed.annotator(ListedScorer(tables), kind, lexicon, info)
    if dev is None:
        return trained
    return calibrated(trained, corpus.from_docs(dev, wanted._replace(columns=[ATTRIBUTES])))
