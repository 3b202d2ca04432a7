"""Summarise and translate: cut a text into parts that a model can read, and ask it in its way."""

import copy
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

from spanwright.errors import ModelError, SpanwrightError, choices, quoted
from spanwright.pretrained.sources import SUMMARISING, TRANSLATING
from spanwright.pretrained.writer import Writer
from spanwright.tokenizer import Tokenizer

MORE = "Allow more with --max-tokens."
_SUMMARY = 200  # Pieces, unless the model says
_SENTENCE = 200  # Pieces. A translator skips parts of what is much longer than a sentence.
_WRAPPED = 50  # Characters. A shorter line was ended on purpose.
_BREAK, _ITEM = re.compile(r"\n\s*"), re.compile(r"([-*•]|\d+[.)])\s")
_T5 = re.compile(r"translate (\w+) to (\w+)")


def sentences(text: str) -> list[tuple[int, int]]:
    split = Tokenizer().split([text])
    edges = pairwise(split.bounds.tolist())
    return [(int(split.offsets[a, 0]), int(split.offsets[b - 1, 1])) for a, b in edges if a < b]


def _units(text: str) -> Iterator[tuple[int, int]]:
    """Sentences, also ended by a line break that does not just wrap a paragraph."""
    for start, end in sentences(text):
        for found in _BREAK.finditer(text, start, end):
            width = found.start() - text.rfind("\n", 0, found.start())
            is_short = width < _WRAPPED and not text[found.end() : found.end() + 1].islower()
            if is_short or _ITEM.match(text, found.end()):
                yield start, found.start()
                start = found.end()
        yield start, end


def _fitting(
    writer: Writer, text: str, cuts: list[int], prefix: str, room: int
) -> Iterator[tuple[int, int]]:
    """Stretches of like length from cuts[0] to cuts[-1], that end at cuts, or else at spaces."""
    start, end = cuts[0], cuts[-1]
    size = len(writer.prompt(prefix + text[start:end]))
    if size <= room or end - start < 2:
        yield start, end
        return
    count = -(-size // room)
    middle = start + max(1, (end - start) * (count // 2) // count)
    spaces = (start + found.end() for found in re.finditer(r"\S\s+(?=\S)", text[start:end]))
    cut = min(cuts[1:-1] or spaces, key=lambda place: abs(place - middle), default=middle)
    yield from _fitting(writer, text, [*(x for x in cuts if x < cut), cut], prefix, room)
    yield from _fitting(writer, text, [cut, *(x for x in cuts if x > cut)], prefix, room)


def _settings(writer: Writer, task: str) -> tuple[str, dict[str, Any]]:
    """The prefix and the way of searching that the model's authors give for a task."""
    settings = dict(writer.tasks.get(task, {}))
    return settings.pop("prefix", "").lstrip(), settings


def _check_follows(writer: Writer, job: str, usual: str) -> None:
    if writer.continues and not writer.chats:
        raise ModelError(
            f"{writer.name}: this model only continues a text, and cannot {job}. Choose one that "
            f"follows instructions, or one such as {usual}."
        )


def summary(writer: Writer, text: str, most: int | None) -> str:
    _check_follows(writer, "summarise", SUMMARISING)
    prefix, settings = _settings(writer, "summarization")
    if writer.chats:
        prefix = "Summarise this text in a few sentences.\n\n"
    own = settings.get("max_length") or writer.body.generation_config.max_length
    most = most or (
        own - 1 if own and 20 < own < writer.limit else min(_SUMMARY, writer.limit // 2)
    )
    if not (found := sentences(text)):
        return ""
    if (room := writer.room(most)) < len(writer.prompt(prefix)) + 8:
        raise SpanwrightError(f"{most:,} pieces leave no room for the text. Lower --max-tokens.")
    cuts = [*(start for start, _ in found), found[-1][1]]
    parts = [text[start:end].strip() for start, end in _fitting(writer, text, cuts, prefix, room)]
    return "\n".join(writer.write(parts, most, MORE, prefix, **settings))


def _language(role: str, given: str | None, names: dict[str, str]) -> str:
    """`names` has a model's codes, by each way to write them."""
    if found := names.get(str(given).lower()):
        return found
    problem = f"it has no {role} language {quoted(given)}" if given else f"give it a --{role}"
    known = choices(str(given), dict.fromkeys(names.values()))
    raise SpanwrightError(f"for this model, {problem}. {known} Or choose another model with -m.")


@lru_cache(1)
def _direction(
    writer: Writer, source: str | None, target: str | None
) -> tuple[Writer, str, dict[str, Any]]:
    """The writer, prefix and settings that translate one language into another."""
    tokenizer = writer.tokenizer
    if tasks := [task for task in writer.tasks if re.fullmatch("translation_.+_to_.+", task)]:
        sources, targets = dict[str, str](), dict[str, str]()
        for task in tasks:  # T5 lists them.
            codes = task.removeprefix("translation_").split("_to_")
            spelled = _T5.search(_settings(writer, task)[0])
            for side, names in enumerate((sources, targets)):
                name = spelled[1 + side] if spelled else codes[side]
                names |= {codes[side]: codes[side], name.lower(): codes[side]}
        source = _language("source", source or next(iter(sources)), sources)
        task = f"translation_{source}_to_{_language('target', target, targets)}"
        if task not in tasks:
            raise SpanwrightError(f"{writer.name} has no {task}. {choices(task, tasks)}")
        return writer, *_settings(writer, task)
    if hasattr(tokenizer, "src_lang"):  # NLLB, M2M100 and mBART have a mark for each language.
        ids = getattr(tokenizer, "lang_code_to_id", None) or {
            mark: number
            for mark, number in tokenizer.get_added_vocab().items()
            if re.fullmatch("[a-z]{2,3}_[A-Za-z]{2,4}", mark)
        }
        names = {code.lower(): code for code in ids}
        writer = copy.copy(writer)
        writer.tokenizer = copy.deepcopy(tokenizer)  # Another thread may have another source.
        writer.tokenizer.src_lang = _language("source", source, names)
        return writer, "", {"forced_bos_token_id": ids[_language("target", target, names)]}
    if writer.body.config.model_type in ("marian", "fsmt"):
        if marks := getattr(tokenizer, "supported_language_codes", None):
            codes = [mark.strip("<>") for mark in marks]
            return writer, f">>{_language('target', target, {x.lower(): x for x in codes})}<< ", {}
        own = (getattr(tokenizer, f"{side}_lang", None) for side in ("source", "target"))
        if any(given not in (None, x) for given, x in zip((source, target), own, strict=True)):
            raise SpanwrightError(
                f"{writer.name} has one direction of its own. Leave out --source and --target."
            )
        return writer, "", {}
    if not writer.chats:
        raise ModelError(f"{writer.name}: it lists no languages. Choose one like {TRANSLATING}.")
    if not target:
        raise SpanwrightError("name the language to translate into, as in --target German.")
    origin = f" from {source}" if source else ""
    return writer, f"Translate this{origin} into {target}. Give only the translation.\n\n", {}


def translation(writer: Writer, text: str, source: str | None, target: str | None) -> str:
    """A sentence at a time. What lies between sentences, and what has no letter, is kept."""
    _check_follows(writer, "translate", TRANSLATING)
    writer, prefix, settings = _direction(writer, source, target)
    most = min(2 * _SENTENCE, writer.limit // (1 + writer.continues))
    room = min(writer.room(most), len(writer.prompt(prefix)) + most // 2)
    parts = [
        (start, start + len(text[start:end].rstrip()))
        for unit in _units(text)
        for start, end in _fitting(writer, text, list(unit), prefix, room)
        if any(map(str.isalpha, text[start:end]))
    ]
    if not parts:
        return text
    originals = [" ".join(text[start:end].split()) for start, end in parts]
    written = writer.write(originals, most, "Check its translation.", prefix, **settings)
    edges = [0, *(edge for part in parts for edge in part), len(text)]
    gaps = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    return "".join(gap + new for gap, new in zip(gaps, [*written, ""], strict=True))
