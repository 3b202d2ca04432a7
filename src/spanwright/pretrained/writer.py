"""Models that write: an encoder with a decoder, or a language model, which may be one for chat."""

import copy
import threading
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from spanwright import progress
from spanwright.errors import CorpusError, DataWarning, quoted
from spanwright.neural import hardware, hub
from spanwright.neural.encoder import mask_of
from spanwright.neural.sequences import by_length
from spanwright.neural.transformer import encodable
from spanwright.pretrained.reader import architecture, unsuited

_WRITERS = ("ForConditionalGeneration", "MTModel", "ForCausalLM", "LMHeadModel", "DecoderModel")
_USUAL_LIMIT = 512  # Pieces, for a model that states none
_AT_ONCE = 1024  # Pieces of input
_SLOT = "\ue000"  # Stands for the user's text in a chat template
_SPLITTING = threading.Lock()  # A tokenizer holds the options of its last call.


class Writer:
    def __init__(self, name: str, body: Any, tokenizer: Any) -> None:
        self.name, self.body, self.tokenizer, config = name, body, tokenizer, body.config
        self.continues = not config.is_encoder_decoder  # Input and output share its limit.
        self.chats = self.continues and bool(tokenizer.chat_template)
        self.tasks: dict[str, dict[str, Any]] = getattr(config, "task_specific_params", None) or {}
        stated = (getattr(config, key, None) for key in ("max_position_embeddings", "n_positions"))
        limit = min([*filter(None, stated), tokenizer.model_max_length])
        self.limit = int(limit) if limit < 1 << 30 else _USUAL_LIMIT
        added = tokenizer.added_tokens_decoder.items()
        special = {number for number, token in added if token.special}
        self._special = special.union(tokenizer.all_special_ids)
        self._marks = tokenizer.convert_ids_to_tokens(sorted(self._special))

    @classmethod
    def open(cls, name: str) -> "Writer":
        config = hub.fetch(AutoConfig, name)
        if not architecture(name).endswith(_WRITERS) or hasattr(config, "num_mel_bins"):
            raise unsuited(name, "write from text")
        kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
        is_half = config.dtype == hardware.precision()  # Else keep every bit that it has.
        body, tokenizer = hub.trained(kind, name, config.dtype if is_half else torch.float32)
        return cls(name, hardware.placed(body), tokenizer)

    def split(self, text: str) -> list[int]:
        """The pieces of a user's text, of which none is a mark."""
        tokenizer, unknown = self.tokenizer, self.tokenizer.unk_token_id
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        with _SPLITTING:
            pieces = tokenizer(encodable(text), **options)["input_ids"]
        return [unknown if x in self._special and unknown is not None else x for x in pieces]

    def _marked(self, text: str, add_marks: bool = False) -> list[int]:
        with _SPLITTING:
            return list(self.tokenizer(text, add_special_tokens=add_marks, verbose=False).input_ids)

    def _chat(self, text: str) -> str:
        message = {"role": "user", "content": text}
        options = {"add_generation_prompt": True, "tokenize": False}
        return str(self.tokenizer.apply_chat_template([message], **options))

    def prompt(self, text: str) -> list[int]:
        """A text as the model expects it: with its marks, or as a message in a chat."""
        text = encodable(text)
        if not any(mark in text for mark in self._marks):
            return self._marked(self._chat(text)) if self.chats else self._marked(text, True)
        if self.chats:
            before, _, after = self._chat(_SLOT).partition(_SLOT)
            return [*self._marked(before), *self.split(text), *self._marked(after)]
        marked, plain = self._marked("a", True), self._marked("a")
        start = marked.index(plain[0])
        return [*marked[:start], *self.split(text), *marked[start + len(plain) :]]

    def room(self, most: int) -> int:
        """For a prompt, if the model is to write so many pieces."""
        return self.limit - most * self.continues

    def write(
        self, texts: Sequence[str], most: int, advice: str, prefix: str = "", **settings: Any
    ) -> list[str]:
        """What it writes for each text. `advice` is for when it would write more than `most`."""
        prompts = [self.prompt(prefix + text) for text in texts]
        most = min(most, self.limit - 1)
        for text, prompt in zip(texts, prompts, strict=True):
            if len(prompt) > self.room(most):
                raise CorpusError(
                    f"{quoted(text)} has {len(prompt):,} pieces, but {self.name} reads "
                    f"{self.room(most):,}"
                    + (f" if it is to write {most:,}" if self.continues else "")
                    + ". Shorten it, or choose a model that reads more."
                )
        config = copy.deepcopy(self.body.generation_config)
        config.update(**{"do_sample": False, **settings, "max_new_tokens": most})
        config.min_length = min(config.min_length or 0, most // 2, min(map(len, prompts)) // 3)
        ends = set(np.ravel(config.eos_token_id).tolist())
        unforced = most - (config.forced_eos_token_id is not None)  # Pieces that it chooses
        sizes, written, done = np.array(list(map(len, prompts))), [""] * len(texts), 0
        for chosen in by_length(sizes, 0 if self.continues else _AT_ONCE):  # 0: no padding
            mask = mask_of(sizes[chosen])
            ids = np.full(mask.shape, self.tokenizer.pad_token_id or 0)
            ids[mask] = [piece for n in chosen for piece in prompts[n]]
            with hub.quiet(), hardware.with_memory():
                found = self.body.generate(
                    hardware.tensor(ids),
                    attention_mask=hardware.tensor(mask.astype(np.int64)),
                    generation_config=config,
                )
            for number, row in zip(chosen.tolist(), found.tolist(), strict=True):
                start = len(prompts[number]) if self.continues else 1
                given = row[: start + (config.forced_bos_token_id is not None and start == 1)]
                written[number] = self._text(row)[len(self._text(given)) :]
                if ends.isdisjoint(row[start : start + unforced]):
                    warnings.warn(
                        f"the model was stopped after {most:,} pieces, unfinished, for "
                        f"{quoted(texts[number])}. {advice}",
                        DataWarning,
                        stacklevel=4,
                    )
            progress.report("Writing", done := done + len(chosen), len(texts))
        return written if self.continues and not self.chats else [x.strip() for x in written]

    def _text(self, pieces: list[int]) -> str:
        with hub.quiet():
            return str(self.tokenizer.decode(pieces, skip_special_tokens=True))
