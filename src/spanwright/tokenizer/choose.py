"""Choose the tokenizer that best reproduces a corpus."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from spanwright import unicode
from spanwright.arrays import Ints
from spanwright.doc import Doc
from spanwright.strings import Strings
from spanwright.tokenizer import SWITCHES, Tokenizer
from spanwright.tokenizer.rules import LONGEST_KNOWN
from spanwright.unicode import ALNUM, CLASS, LETTER, MARK, UNSPACED

SAMPLE = 500  # Sentences that show what a sentence is
_CLITIC = re.compile(r"n['’]t|['’][a-z]{1,2}")
_SPLIT_SENTENCES = 0.2  # If the splitter cuts more of the examples, they are not sentences.


def best_switches(
    tokenizer: Tokenizer, mistakes: Callable[[Tokenizer], float]
) -> tuple[Tokenizer, float]:
    """Flip each of the rules' options where that helps."""
    fewest = mistakes(tokenizer)
    for option in SWITCHES[:-1]:
        flipped = replace(tokenizer, **{option: not getattr(tokenizer, option)})  # type: ignore[arg-type]
        if (count := mistakes(flipped)) < fewest:
            tokenizer, fewest = flipped, count
    return tokenizer, fewest


def for_tokens(words: Strings, counts: Ints, sample: Sequence[str]) -> Tokenizer:
    """From a corpus's distinct words with their counts, and the text of some of its sentences.

    The rules are wrong about each word that they split. White space is wrong about punctuation,
    which people write attached, and a lone clitic or hyphen was likely cut from a word.
    """
    unicode.prepare(words.chars)
    classes = unicode.TABLE[:, CLASS][np.append(words.chars, 0)]
    ranges = words.offsets
    union = np.bitwise_or.reduceat(classes, ranges.ravel())[::2]
    letters = np.add.reduceat(classes & MARK == 0, ranges.ravel(), dtype=np.int64)[::2]
    if counts[letters == 1].sum() >= 0.98 * counts.sum() and counts[union & LETTER > 0].any():
        return _with_sentences(Tokenizer("characters"), sample)

    plain = np.minimum.reduceat(classes & (ALNUM | MARK), ranges.ravel())[::2] > 0
    odd = words.take(np.flatnonzero(~plain)).column()
    frequency = dict(zip(odd, counts[~plain].tolist(), strict=True))
    unspaced = words.take(np.flatnonzero((union & UNSPACED > 0) & (letters > 1))).column()
    base = Tokenizer(
        abbreviations=_abbreviations(frequency, words.take(np.flatnonzero(plain)), counts[plain]),
        vocabulary=tuple(sorted({word for word in unspaced if len(word) <= LONGEST_KNOWN})),
    )

    clitics = sum(count for word, count in frequency.items() if _CLITIC.fullmatch(word))

    def mistakes(tokenizer: Tokenizer) -> float:
        split = counts[~plain][np.diff(tokenizer.split(odd).text_bounds) > 1].sum()
        unsplit = clitics * (not tokenizer.clitics) + frequency.get("-", 0) / 2 * (
            not tokenizer.hyphens
        )
        return float(split + unsplit)

    best, fewest = best_switches(base, mistakes)
    if counts[(union & ALNUM == 0) | (union & UNSPACED > 0)].sum() < fewest:
        return Tokenizer("whitespace", sentences=False)
    return _with_sentences(best, sample)


def for_words(words: Iterable[str], sample: Sequence[str] = ()) -> Tokenizer:
    counts = Counter(words)
    return for_tokens(Strings.of([*counts]), np.array([*counts.values()]), sample)


def _abbreviations(frequency: dict[str, int], plain: Strings, counts: Ints) -> tuple[str, ...]:
    """The words that have a full stop more often than not."""
    dotted = {w[:-1]: n for w, n in frequency.items() if w[-1:] == "." and w[-2:-1].isalpha()}
    stems = Strings.of([*dotted])
    bare = dict.fromkeys(stems.hashes().tolist(), 0)
    hashes = plain.hashes()
    shared = np.isin(hashes, list(bare))
    for key, count in zip(hashes[shared].tolist(), counts[shared].tolist(), strict=True):
        bare[key] += count
    found = zip(dotted.items(), bare.values(), strict=True)
    return tuple(
        sorted({unicode.fold(w) for (w, n), without in found if n > without and len(w) > 1})
    )


def _with_sentences(tokenizer: Tokenizer, sample: Sequence[str]) -> Tokenizer:
    split = tokenizer.split(sample)
    cut = np.diff(split.bounds.searchsorted(split.text_bounds)) > 1
    return replace(tokenizer, sentences=bool(cut.sum() <= _SPLIT_SENTENCES * len(sample)))


def for_spans(docs: Sequence[Doc], spans: Sequence[Ints]) -> Tokenizer:
    """From raw texts and their spans' offsets: the rules that cut the fewest spans."""
    texts, sizes = [doc.text for doc in docs], list(map(len, spans))

    def place(tokenizer: Tokenizer) -> tuple[Ints, Ints, Ints]:
        split = tokenizer.split(texts)
        edges = np.concatenate(spans) + np.repeat(split.text_starts, sizes)[:, None]
        return edges, split.tokens.offsets, split.bounds

    def mistakes(tokenizer: Tokenizer) -> float:
        edges, tokens, _ = place(tokenizer)
        return float(np.count_nonzero(~np.isin(edges, tokens)))

    best, _ = best_switches(Tokenizer(), mistakes)
    edges, tokens, bounds = place(best)
    starts = tokens[bounds[:-1], 0]
    crossing = starts.searchsorted(edges[:, 0], "right") < starts.searchsorted(edges[:, 1])
    return replace(best, sentences=bool(crossing.sum() <= 0.02 * len(edges)))
