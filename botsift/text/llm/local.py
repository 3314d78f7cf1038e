"""The backend that runs a chat model in this process, with batched generation."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, DynamicCache

from botsift.core.choices import Device
from botsift.core.errors import BotsiftError
from botsift.runtime.devices import choose_device, choose_precision
from botsift.text.hugging_face import load_pretrained, suppress_transformers_output
from botsift.text.llm.completion import Completion
from botsift.text.llm.prompt import compute_max_output_tokens
from botsift.text.llm.settings import RewriteSettings


@dataclass
class _Sequence:
    """The generation state of one post."""

    post: str
    input_ids: list[int]
    output_ids: list[int] = field(default_factory=list)


class LocalBackend:
    """Generates `settings.concurrency` completions at a time on `device`."""

    def __init__(self, settings: RewriteSettings, device: Device) -> None:
        self.device = choose_device(device)
        precision = choose_precision("auto", self.device)
        self.tokenizer, self.model = load_pretrained(
            AutoModelForCausalLM, settings.model, None, precision, self.device
        )
        if not self.tokenizer.chat_template:
            raise BotsiftError(f"rewrite.model: {settings.model!r} is not a chat model.")
        self._settings = settings
        self._prompt = settings.build_prompt()
        self._generator = torch.Generator(self.device)
        self._generator.seed()
        self._stop_ids = self._get_stop_ids()
        rendered_prompt = self.tokenizer.decode(self.tokenize("a"))
        self._uses_reasoning = rendered_prompt.rstrip().endswith("<think>")

        # All conversations share a prefix, so its keys and values are computed once. Recurrent
        # layers, such as Qwen3.5's, cannot mask the padding that then follows the prefix.
        self._prefix_cache = DynamicCache(config=self.model.config)
        self._prefix_length = 0
        if not any(self._prefix_cache.is_linear):
            prefix = self._find_shared_prefix()
            self._run_model(torch.tensor([prefix], device=self.device), cache=self._prefix_cache)
            self._prefix_length = len(prefix)

    def get_max_output_tokens(self, post: str) -> int:
        """Return the output token limit for `post`."""
        return compute_max_output_tokens(post, self._uses_reasoning)

    def tokenize(self, post: str) -> list[int]:
        """Return the token ids of the conversation for `post`, with its special tokens escaped."""
        for special_token in self.tokenizer.all_special_tokens:
            post = post.replace(special_token, f"{special_token[0]} {special_token[1:]}")
        with suppress_transformers_output():
            encoded = self.tokenizer.apply_chat_template(
                self._prompt.build_messages(post),
                add_generation_prompt=True,
                return_dict=True,
                enable_thinking=False,
            )
        return list(encoded["input_ids"])

    def generate_completions(self, posts: Iterator[str]) -> Iterator[tuple[str, Completion]]:
        """Yield each of `posts` with its completion, as soon as that ends."""
        concurrency = self._settings.concurrency
        for batch in batched(posts, concurrency, strict=False):
            try:
                yield from self._generate_batch(batch)
            except torch.OutOfMemoryError as error:
                raise BotsiftError(
                    f"The GPU ran out of memory. Lower rewrite.concurrency from {concurrency}."
                ) from error

    def _get_stop_ids(self) -> set[int]:
        configured = self.model.generation_config.eos_token_id
        candidates = configured if isinstance(configured, list) else [configured]
        return {self.tokenizer.eos_token_id, *candidates} - {None}

    def _find_shared_prefix(self) -> list[int]:
        prefix = []
        for first_id, second_id in zip(self.tokenize("a"), self.tokenize("\n1"), strict=False):
            if first_id != second_id:
                break
            prefix.append(first_id)
        return prefix[:-1]  # the last token may merge with the start of a post

    @torch.no_grad()
    def _generate_batch(self, posts: Sequence[str]) -> Iterator[tuple[str, Completion]]:
        """Unlike `model.generate`, remove each sequence from the batch as soon as it ends."""
        sequences = [_Sequence(post, self.tokenize(post)) for post in posts]
        input_ids, attention_mask = self._pad_after_prefix(sequences)
        cache: Any = copy.deepcopy(self._prefix_cache)
        cache.reorder_cache(input_ids.new_zeros(len(sequences)))  # repeats it for each sequence
        while sequences:
            position_ids = attention_mask.cumsum(dim=1)[:, -input_ids.size(1) :] - 1
            logits = self._run_model(
                input_ids, attention_mask=attention_mask, position_ids=position_ids, cache=cache
            )
            input_ids = self._sample_next_tokens(logits.float())
            active_rows = []
            for row, token_id in enumerate(input_ids[:, 0].tolist()):
                sequence = sequences[row]
                sequence.output_ids.append(token_id)
                if completion := self._build_completion_if_finished(sequence):
                    yield sequence.post, completion
                else:
                    active_rows.append(row)
            if len(active_rows) < len(sequences):
                sequences = [sequences[row] for row in active_rows]
                row_indices = torch.tensor(active_rows, dtype=torch.long, device=self.device)
                cache.reorder_cache(row_indices)
                input_ids, attention_mask = input_ids[row_indices], attention_mask[row_indices]
            attention_mask = torch.nn.functional.pad(attention_mask, (0, 1), value=1)

    def _pad_after_prefix(self, sequences: Sequence[_Sequence]) -> tuple[Tensor, Tensor]:
        """Return the left-padded ids after the prefix, and a mask that includes the prefix."""
        suffixes = [sequence.input_ids[self._prefix_length :] for sequence in sequences]
        max_length = max(map(len, suffixes))
        id_rows, mask_rows = [], []
        for suffix in suffixes:
            padding = [0] * (max_length - len(suffix))
            id_rows.append(padding + suffix)
            mask_rows.append([1] * self._prefix_length + padding + [1] * len(suffix))
        input_ids = torch.tensor(id_rows, device=self.device)
        return input_ids, torch.tensor(mask_rows, device=self.device)

    @torch.no_grad()
    def _run_model(self, input_ids: Tensor, **inputs: Any) -> Tensor:
        """Return the next-token logits, [sequences, vocabulary]."""
        with suppress_transformers_output():
            logits: Tensor = self.model(input_ids, logits_to_keep=1, **inputs).logits
        return logits[:, -1]

    def _sample_next_tokens(self, logits: Tensor) -> Tensor:
        if self._settings.temperature == 0:
            return logits.argmax(dim=1, keepdim=True)
        probabilities = (logits / self._settings.temperature).softmax(dim=1)
        return probabilities.multinomial(1, generator=self._generator)

    def _build_completion_if_finished(self, sequence: _Sequence) -> Completion | None:
        output_ids = sequence.output_ids
        if output_ids[-1] in self._stop_ids:
            finish_reason = "stop"
        elif len(output_ids) >= self.get_max_output_tokens(sequence.post):
            finish_reason = "length"
        else:
            return None
        text = self.tokenizer.decode(output_ids, skip_special_tokens=True)
        return Completion(text, finish_reason, len(sequence.input_ids) + len(output_ids))
