"""Find the span of a passage that answers a question, as models trained on SQuAD do."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from transformers import AutoModelForQuestionAnswering

from spanwright.arrays import Floats, batched
from spanwright.doc import Doc
from spanwright.pretrained.functions import Excerpt
from spanwright.pretrained.reader import Reader, Row, architecture, unsuited

_WINDOW = 380  # Pieces. Such models are trained on 384, with the marks.
_LONGEST = 30  # Pieces of an answer
_CHUNK = 1 << 16  # Characters of passages that are read together


def best_span(starts: Floats, ends: Floats, first: int, size: int) -> tuple[float, int, int, float]:
    """A score, and the first and last piece of the passage that have it; then no answer's score.

    The passage has `size` pieces from `first` on. To point at piece 0 is to give no answer.
    """
    places = np.append(0, first + np.arange(size))
    starts, ends = softmax(starts[places]), softmax(ends[places])
    scores = np.tril(np.triu(np.outer(starts[1:], ends[1:])), _LONGEST - 1)
    start, end = divmod(int(scores.argmax()), size)
    return float(scores[start, end]), start, end, float(starts[0] * ends[0])


def _whole_words(text: str, start: int, end: int) -> tuple[int, int]:
    """Without spaces at the ends, and not inside a number or a word of a script with case."""

    def is_inside(place: int) -> bool:
        pair = text[place - 1 : place + 1] if place else ""
        return len(pair) == 2 and all(x.isdigit() or x.islower() or x.isupper() for x in pair)

    found = text[start:end]
    start += len(found) - len(found.lstrip())
    end = start + len(found.strip())
    while is_inside(start):
        start -= 1
    while is_inside(end):
        end += 1
    return start, end


@dataclass
class Answerer:
    reader: Reader

    @classmethod
    def open(cls, name: str) -> "Answerer":
        if not architecture(name).endswith("ForQuestionAnswering"):
            raise unsuited(name, "find answers in a passage")
        return cls(Reader.open(AutoModelForQuestionAnswering, name, "vectors"))

    def answers(self, question: str, docs: Iterable[Doc]) -> Iterator[Excerpt]:
        """That of each window whose best span is likelier than no answer."""
        reader, asked = self.reader, self.reader.split(question)[0]
        first = len(reader.marks.before) + len(asked) + len(reader.marks.between)
        for some in batched(docs, lambda doc: 16 + len(doc.text), _CHUNK):
            rows, places = [], []
            for doc in some:
                pieces, offsets = reader.split(doc.text)
                for start, end, _, _ in reader.windows(len(pieces), asked, "question", _WINDOW):
                    if start < end:
                        rows.append(Row(asked, pieces[start:end]))
                        places.append((doc, offsets[start:end]))
            for number, (starts, ends) in sorted(reader.outputs(rows), key=lambda x: x[0]):
                doc, offsets = places[number]
                score, start, last, none = best_span(starts, ends, first, len(offsets))
                start, end = _whole_words(doc.text, offsets[start][0], offsets[last][1])
                if score > none and start < end:
                    source = doc.where() if doc.source else ""
                    yield Excerpt(doc.text[start:end], start, end, score, source)
