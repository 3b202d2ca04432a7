"""Train the student, or the model of the gold data alone, through the usual `train`."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from spanwright import api, options
from spanwright.doc import Label
from spanwright.errors import CorpusError
from spanwright.formats.conll import is_unnamed
from spanwright.pipeline import Model
from spanwright.teaching import labels
from spanwright.teaching.examples import Example, GoldReader
from spanwright.teaching.teacher import Teacher


@dataclass
class Course:
    """What is the same for both models."""

    teacher: Teacher
    reader: GoldReader
    dev: list[Example]
    given: dict[str, Any]  # The options of `train`
    multiple: bool
    values: dict[str, Label]  # Each class as it was given: a string, a number or a truth value

    @classmethod
    def of(
        cls, teacher: Teacher, reader: GoldReader, dev: list[Example],
        vectors: options.Vectors | None, more: dict[str, Any],
    ) -> "Course":  # fmt: skip
        read = options.read_resources(None, None, vectors)
        multiple = teacher.multiple if reader.multiple is None else reader.multiple
        more = more | {"vectors": read.vector or read.cluster}
        if teacher.task == "classify":
            more["multilabel"] = multiple
        values = {str(x): x for x in teacher.model.labels} | reader.values
        return cls(teacher, reader, dev, more, multiple, values)

    def _lists(self, examples: Sequence[Example]) -> tuple[list[Any], dict[str, list[Any]]]:
        given: list[Any] = [example.labels for example in examples]
        if self.teacher.task == "classify":
            given = [[self.values.get(x, x) for x in some] for some in given]
            given = given if self.multiple else [some[0] for some in given]
        column = self.reader.column
        layer = column if column and not is_unnamed(column) else self.teacher.layer
        return [example.input for example in examples], {layer: given}

    def train(
        self, gold: list[Example], taught: Sequence[Example] = (), gold_weight: int = 1,
        credits: Iterable[str] = (),
    ) -> Model:  # fmt: skip
        model = api.train(
            self.teacher.task, *self._lists([*gold * gold_weight, *taught]),
            dev=self._lists(self.dev) if self.dev else None, credits=credits, **self.given,
        )  # fmt: skip
        if self.teacher.task == "classify":
            fields = self.reader.fields
            return model.reading(text_column=[x for x in fields if not is_unnamed(x)])
        tokenizer = self.reader.tokenizer or model.tokenizer
        return Model(tokenizer, list(model.annotators.values()), model.credits)

    def rehearse(self) -> None:
        """Meet any error in the options now, and not after the teacher's work."""
        whole = self.teacher.task == "classify"
        inputs, given = (["a", "b"], ["A", "B"]) if whole else ([["a", "b"]], [["B-A", "O"]])
        api.train(self.teacher.task, inputs, given, **self.given)

    def is_whole(self, example: Example) -> bool:
        """Whether each word, or the text, has a label if it needs one."""
        return all(example.labels) if example.words else self.multiple or len(example.labels) == 1

    def usable(
        self, answers: list[Example], alone: Model | None, unspoken: Collection[str], least: float
    ) -> list[Example]:
        """The teacher's answers to learn from. The silence of rules is no answer."""
        found = [example for example in answers if example.confidence >= least]
        if self.teacher.is_rules and self.teacher.task == "classify":
            found = [example for example in found if example.labels]
        elif self.teacher.is_rules and alone is None:
            found = [example for example in found if set(example.labels) != {"O"}]
        elif self.teacher.is_rules and alone is not None:
            unspoken = labels.types_of("spans", alone.labels)
        if alone is not None and found and (unspoken or self.teacher.task == "tag"):
            found = labels.completed(found, alone, unspoken)
        found = list(filter(self.is_whole, found))
        given = labels.types_in(self.teacher.task, found)
        needed = 2 if self.teacher.task == "classify" and not self.multiple and not alone else 1
        if len(given) < needed:
            raise CorpusError(
                f"the teacher gave {f'only the label {min(given)}' if given else 'no label'} to "
                "learn from. Give more text, or check --map and --confidence; among conditions, "
                "add a rule OTHERWISE."
            )
        return found
