"""A language model that classifies by answering a prompt with a label token."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch
from tokenizers import Tokenizer
from torch import Tensor

from shortcut_lens.engine.checkpoints import load_checkpoint
from shortcut_lens.engine.devices import choose_device
from shortcut_lens.engine.forward import Hook, forward, packs, unchanged
from shortcut_lens.engine.network import Network
from shortcut_lens.engine.packing import Tokens
from shortcut_lens.engine.prompts import Encoded, Prompt, encode
from shortcut_lens.errors import InputError

CONFIG_KEY = "shortcut_lens"
FORMAT_VERSION = 1


class Classifier:
    def __init__(self, model: Any, tokenizer: Any, prompt: Prompt) -> None:
        self.network = Network(model)
        self.tokenizer, self.prompt = tokenizer, prompt
        self._encoder = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._encoder.no_truncation()
        self._encoder.no_padding()
        # "<|endoftext|>" in a review is text.
        self._encoder.encode_special_tokens = True
        self.label_ids = torch.tensor(
            [self._label_id(token) for token in prompt.label_tokens], device=self.network.device
        )

    @classmethod
    def load(cls, source: str | Path, prompt: Prompt | None = None, device: str = "auto") -> Self:
        """From a hub name or a folder. Our checkpoints carry a prompt; others get the paper's."""
        target = choose_device(device)
        model, tokenizer = load_checkpoint(source)
        stored = getattr(model.config, CONFIG_KEY, {})
        if stored.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
            raise InputError(f"{source} comes from a newer shortcut-lens: upgrade to read it.")
        return cls(model.to(target), tokenizer, prompt or Prompt(**stored.get("prompt", {})))

    def save(self, folder: Path) -> None:
        """Write a plain Hugging Face checkpoint, with the prompt in its config.json."""
        model = self.network.model
        stored = {"format_version": FORMAT_VERSION, "prompt": self.prompt.model_dump(mode="json")}
        setattr(model.config, CONFIG_KEY, stored)
        model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    @property
    def blank_id(self) -> int:
        """The token that stands for an absent one. It is special, so no text holds it."""
        return int(self.tokenizer.eos_token_id)

    def encode(self, texts: Sequence[str]) -> list[Encoded]:
        bos, limit = self.tokenizer.bos_token_id, self.network.max_tokens
        return encode(list(texts), self.prompt, self._encoder, bos, limit)

    def tokens(self, texts: Sequence[str]) -> list[Tokens]:
        return [encoded.tokens for encoded in self.encode(texts)]

    def read_out(self, final: Tensor) -> Tensor:
        """Label logits [..., classes] from the residual stream before the final norm."""
        return self.network.final_norm(final) @ self.label_directions().T

    def label_directions(self) -> Tensor:
        return self.network.unembedding[self.label_ids]

    @torch.no_grad()
    def run(self, sequences: Sequence[Tokens], hook: Hook = unchanged) -> Tensor:
        """Label logits [sequences, classes], on the CPU."""
        logits = torch.empty(len(sequences), len(self.label_ids), device=self.network.device)
        for pack in packs(self.network, sequences, "scoring packs"):
            logits[pack.texts] = self.read_out(forward(self.network, pack, hook))
        return logits.cpu()

    def logits(self, texts: Sequence[str]) -> Tensor:
        """Label logits [texts, classes], on the CPU."""
        return self.run(self.tokens(texts))

    def _label_id(self, token: str) -> int:
        """The id that the token has where the model must produce it: right after the prompt."""
        lead = self.prompt.template.replace("{text}", "text")
        before, after = (
            self._encoder.encode(text, add_special_tokens=False).ids
            for text in (lead, lead + token)
        )
        if after[:-1] != before:
            raise InputError(f"prompt.label_tokens: {token!r} is not one token for this model.")
        return int(after[-1])
