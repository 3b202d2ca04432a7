"""The CoNLL 2018 scorer, against the official script (udtools) and udapi's."""

import io
import random
from itertools import pairwise

import pytest

import spanwright as sw
from spanwright.metrics.ud import METRICS, ud_report

RELATIONS = ["nsubj", "nsubj:pass", "obj", "det", "case", "aux:pass", "punct"]
FEATS = ["_", "Case=Nom", "Case=Nom|Typo=Yes", "Typo=Yes", "Case=Acc|Number=Sing"]


def sentence(tokens, rng, slip):
    """CoNLL-U for (form, words) pairs. A word's columns follow from its form, unless they slip."""
    lines, count = [], 0
    for form, words in tokens:
        if len(words) > 1:
            lines.append(f"{count + 1}-{count + len(words)}\t{form}" + "\t_" * 8)
        for word in words:
            usual, count = random.Random(word.lower()), count + 1
            choices = ["_", "a", "b"], "NV", "xy", FEATS, RELATIONS, [1, 2]
            *tags, relation, back = (
                rng.choice(values) if (value := usual.choice(values)) and rng.random() < slip else value
                for values in choices
            )  # fmt: skip
            head = max(count - back, 1) if count > 1 else 0
            lines.append("\t".join(map(str, [count, word, *tags, head, relation, "_", "_"])))
    return "\n".join(lines) + "\n\n"


def random_side(text, rng, slip):
    shared = random.Random(text)

    def chance(p):
        usual = shared.random() < p
        return rng.random() < p if rng.random() < slip else usual

    cuts = [0, *(i for i in range(1, len(text)) if chance(0.5)), len(text)]
    tokens = []
    for start, end in pairwise(cuts):
        form, kind = text[start:end], random.Random(start).random() + slip * (rng.random() - 0.5)
        words = [*form] if kind < 0.2 else ["a", form.upper(), "b"] if kind < 0.35 else [form]
        tokens.append((form, words))
    ends = [0, *(i for i in range(1, len(tokens)) if cuts[i] % 11 == 0 or rng.random() < slip / 4)]
    return "".join(sentence(tokens[a:b], rng, slip) for a, b in pairwise([*ends, len(tokens)]))


def assert_official(gold, predicted, file):
    udeval = pytest.importorskip("udtools.udeval")
    sides = (udeval.load_conllu(io.StringIO(side), "", {}) for side in (gold, predicted))
    official = udeval.evaluate(*sides)
    report = ud_report(sw.read(file(gold, "g.conllu")), sw.read(file(predicted, "p.conllu")))
    for name in METRICS:
        ours, theirs = report[name], official[name]
        assert ours.counts == (theirs.correct, theirs.system_total, theirs.gold_total), name
        assert name == "Words" or ours.aligned == theirs.aligned_total, name
        assert ours.f1 == pytest.approx(100 * theirs.f1)
    return report


@pytest.mark.parametrize("seed", range(40))
def test_any_two_segmentations_score_as_in_the_official_script(seed, file):
    rng = random.Random(seed)
    text = "".join(rng.choices("ab", k=150))
    gold, predicted = random_side(text, rng, 0), random_side(text, rng, seed / 80)
    report = assert_official(gold, predicted, file)
    assert sum(counts.correct for counts in report.labels.values()) == report.total.correct
    assert seed or report.score == 100


def test_equal_words_score_as_in_udapi(file):
    udapi = pytest.importorskip("udapi")
    from udapi.block.eval.conll18 import Conll18

    rng = random.Random(0)
    sentences = [[(word, [word]) for word in rng.choices("abcdefg", k=9)] for _ in range(60)]
    sides = ["".join(sentence(one, rng, slip) for one in sentences) for slip in (0, 0.2)]
    gold, predicted, scorer = udapi.Document(), udapi.Document(), Conll18(print_results=False)
    gold.from_conllu_string(sides[0])
    predicted.from_conllu_string(sides[1])
    for bundle, tree in zip(gold.bundles, list(predicted.trees), strict=True):
        bundle.trees[0].zone, tree.zone = "gold", "pred"
        scorer.process_tree(bundle.add_tree(tree))
    report = ud_report(*(sw.read(file(side, f"{n}.conllu")) for n, side in enumerate(sides)))
    for name in list(METRICS)[2:]:
        assert report[name].counts.correct == scorer.total_count[name] > 0, name


@pytest.mark.parametrize("corpus", ["ud-english-ewt", "ud-french-sequoia"])
def test_a_perturbed_treebank_scores_as_in_the_official_script(corpus, data, file, written):
    docs, rng = sw.read(data / corpus / "dev.conllu.gz")[:60], random.Random(0)
    rules = sw.Tokenizer(hyphens=True).split([doc.text for doc in docs])
    words = rules.tokens.column()
    predicted = "".join(
        sentence([(word, ["de", "le"] if word == "du" else [word]) for word in words[a:b]], rng, 1)
        for a, b in pairwise(rules.bounds.tolist())
    )
    assert 80 < assert_official(written(docs, "conllu"), predicted, file)["Words"].f1 < 100
    gold = written(docs, "conllu")
    for doc in docs:
        for name in "lemma", "upos", "xpos", "feats", "deprel":
            values = doc.token_layers[name]
            values[::7] = rng.sample(values[::7], len(values[::7]))
    assert 20 < assert_official(gold, written(docs, "conllu"), file)["MLAS"].f1 < 100


def test_absent_layers_and_the_headline():
    gold = [sw.Doc.from_words(["a", "b c"], upos="NV", head="01", deprel=["root", "obj"])]
    predicted = [sw.Doc.from_words(["a"], upos="N"), sw.Doc.from_words(["b", "c"], upos="VV")]
    report = ud_report(gold, predicted, "Words")
    assert report.score == report.to_dict()["score"] == 40
    assert report["UPOS"].aligned_accuracy == 100
    assert [name for name in METRICS if name not in report.absent] == list(METRICS)[:4]


def test_other_texts_and_bad_heads_are_refused():
    gold = [sw.Doc.from_words(["a", "b"])]
    with pytest.raises(sw.CorpusError, match=r"spell 'c', but the gold ones at .* spell 'b'"):
        ud_report(gold, [sw.Doc.from_words(["ac"])])
    with pytest.raises(sw.CorpusError, match="nothing more"):
        ud_report(gold, [])
    with pytest.raises(sw.CorpusError, match="the head is '3'"):
        ud_report(gold, [sw.Doc.from_words(["a", "b"], head="03")])
