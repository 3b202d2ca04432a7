"""The three questions that a segmenter learns to answer, and their features."""

from typing import NamedTuple

import numpy as np

from spanwright.arrays import Flags, Ids, Ints
from spanwright.bags import Bags
from spanwright.index import Index
from spanwright.learn import choice
from spanwright.learn.choice.problem import Problem
from spanwright.learn.problem import Settings
from spanwright.tokenizer.judge import Judge, Templates
from spanwright.tokenizer.segmenter import Cutter
from spanwright.tokenizer.units import BROKEN, CONTEXT, CONTEXTS, GAP, RULE, caseless_contexts

_SVM = choice.LEARNERS["svm"]
_LEANINGS = (0, 0.125, 0.25, 0.375, 0.5)  # What may be added to the bias
_ENOUGH = 100  # Held-out examples of yes, to choose a leaning by


class Stage(NamedTuple):
    """A question about the unit at offset 0. A cut would fall between -1 and 0."""

    templates: str
    cost: float  # The support vector machine's
    doubt: float = 0  # The rules are doubted in contexts where they are wrong more often.
    caseless: bool = False  # Whether contexts that differ only in case are doubted together
    leans: bool = False  # Whether to favour yes, as F1 rewards where the answer is unclear

    def cutter(self, units: Ids, starts: Flags, settings: Settings) -> Cutter:
        alike = caseless_contexts() if self.caseless else np.arange(CONTEXTS)
        contexts = alike[units[:, CONTEXT]]
        wrong = (starts != units[:, RULE]) & (units[:, GAP] != BROKEN)
        mistakes = np.bincount(contexts[wrong], minlength=CONTEXTS)
        doubts = mistakes > self.doubt * np.bincount(contexts, minlength=CONTEXTS)
        items = np.flatnonzero(doubts[contexts])
        return Cutter(doubts[alike], self.judge(units, items, starts[items], settings))

    def judge(self, units: Ids, items: Ints, yes: Flags, settings: Settings) -> Judge:
        templates = Templates([text.strip() for text in self.templates.split(",")])
        values, count = templates.values(units, items), len(items)
        rows, firsts = Index(count).add(templates.keys(values))
        weights = np.zeros(len(firsts) + 1, np.float32)  # Row 0 is the bias.
        if count:
            bounds = np.arange(count + 1) * len(templates.texts)
            bags = Bags(np.zeros(count, np.int32), rows, np.ones(len(rows), np.float32), bounds)
            owners, every = np.flatnonzero(yes), np.ones(count, np.bool_)
            problem = Problem(
                bags, len(weights), owners, np.zeros_like(owners), every, every[None, :1]
            )
            weights = choice.fit(problem, _SVM, np.arange(count), self.cost, settings).table()[:, 0]
            weights[0] += self._leaning(problem, yes, settings) if self.leans else 0
        kept = np.flatnonzero(weights[1:])
        features = templates.features(values, firsts[kept])
        return Judge(templates, features, weights[np.append(0, kept + 1)])

    def _leaning(self, problem: Problem, yes: Flags, settings: Settings) -> float:
        """The one with the best F1 on the last quarter of the items, trained on the others."""
        chosen, held = np.split(np.arange(len(yes)), [len(yes) * 3 // 4])
        if yes[held].sum() < _ENOUGH:
            return 0
        head = choice.fit(problem, _SVM, chosen, self.cost, settings)
        given = head.scores(problem.bags.take(held)) + np.array(_LEANINGS) > 0
        f1 = given[yes[held]].sum(axis=0) / (given.sum(axis=0) + yes[held].sum())
        return _LEANINGS[int(f1.argmax())]


TOKENS = Stage(
    """context[0], word[-2], word[-1], word[0], word[1], word[-2] word[-1], word[0] word[1],
    word[-1] gap[0] word[0], word[-2] word[-1] word[0], word[-1] word[0] word[1],
    word[-1] context[0] gap[-1], word[0] context[0] gap[1], word[-1] word[1], word[-2] word[0],
    context[-1] context[0], context[0] context[1], context[-1] context[0] context[1],
    shape[-2] shape[-1] shape[0] shape[1], size[-2] size[-1] shape[-1] context[0],
    size[-1] size[1] shape[0] context[0], size[-1] size[0] context[0],
    margin[0], margin[0] context[0], margin[-1] margin[0] margin[1], before[0] after[0] across[0],
    before[0] word[0], after[0] word[-1], margin[0] word[0], margin[0] word[-1],
    after[0] after[1] before[1] word[0], before[0] before[-1] after[-1] word[-1],
    parts[-1] parts[0] context[0], parts[0] rule[0], word[0] word[1] word[2],
    last[-1] word[0] word[1], shape[-1] word[0] word[1], word[-1] word[0] gap[1], word[-1] gap[-1],
    word[-2] word[-1] gap[-1], word[0] word[1] gap[1] gap[2], word[1] context[0],
    word[-2] context[0]""",
    cost=4,
    doubt=0.001,
    caseless=True,
)
SENTENCES = Stage(
    """context[0], word[-2], word[-1], word[0], word[1], word[-2] word[-1], word[-1] word[0],
    word[0] word[1], word[-1] context[0], word[0] context[0], word[0] kind[0],
    context[-1] context[0], context[0] context[1], case[0] context[0] kind[1],
    case[-1] case[0] context[0], shape[-1] last[-1] size[-1] kind[0],
    size[-2] kind[-2] word[-1] kind[0], last[-1] second_last[-1] kind[-1], before[0] context[0],
    after[0] context[0], before[0] after[0] rule[0], across[-1] across[0] context[0],
    before[0] across[-1] word[-1], word[-3], word[2], word[-1] gap[-1], word[0] gap[1],
    gap[-3] gap[-2] gap[-1] gap[0], gap[0] gap[1] gap[2] gap[3], kind[-2] kind[-1] kind[0] kind[1],
    word[-2] kind[-1] kind[0], case[0] word[1]""",
    cost=1,
    doubt=0.005,
    leans=True,
)
MULTIWORDS = Stage(
    """plan[0], word[0], plan[0] case[0] kind[0], plan[0] kind[-1], plan[0] kind[1],
    plan[0] word[-2], plan[0] word[-1], plan[0] word[1], plan[0] word[2], word[-1],
    plan[0] word[-2] word[-1], plan[0] last[-1], plan[0] last[-1] second_last[-1],
    plan[0] last[-1] second_last[-1] third_last[-1], plan[0] last[1] second_last[1],
    plan[0] last[-2] second_last[-2], plan[0] last[0] second_last[0] third_last[0]""",
    cost=3,
)
