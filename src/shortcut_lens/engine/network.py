"""One view of every supported model: its embeddings, its layers and its norms."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from shortcut_lens.engine.families import FAMILIES
from shortcut_lens.engine.layers import Layer, PostNormLayer, Rotary
from shortcut_lens.engine.memory import token_budget
from shortcut_lens.engine.packing import EVERYTHING, Pack, Tokens, build_pack, plan_packs
from shortcut_lens.errors import InputError

Head = tuple[int, int]
"""A layer, and a head in it."""


def head_name(head: Head) -> str:
    return f"{head[0]}.{head[1]}"


def parse_head(name: str) -> Head:
    layer, head = name.split(".")
    return int(layer), int(head)


def first_position(config: Any) -> int:
    """RoBERTa and its relatives number positions from after the padding id."""
    return int(config.pad_token_id) + 1 if config.model_type.endswith("roberta") else 0


def token_limit(config: Any) -> int:
    return int(getattr(config, "max_position_embeddings", 512)) - first_position(config)


def segments(tokens: Tensor, positions: Tensor, separator: int | None) -> Tensor:
    """For whole texts laid end to end: 1 after each one's first separator, and 0 up to it."""
    is_separator = (tokens == (-1 if separator is None else separator)).long()
    earlier = is_separator.cumsum(0) - is_separator
    starts = torch.arange(len(tokens), device=tokens.device) - positions
    return (earlier > earlier[starts]).long()


class Network:
    """A model of a family in `FAMILIES`. It runs without dropout, in training too."""

    def __init__(self, model: Any, separator: int | None = None) -> None:
        if model.config.model_type not in FAMILIES:
            raise InputError(
                f"This needs a model's internals, which are known for {', '.join(FAMILIES)} but "
                f"not for {model.config.model_type}. The methods occlusion and lime need none."
            )
        self.model, self.base, self.separator = model.eval(), model.base_model, separator
        self.family = family = FAMILIES[model.config.model_type]
        self.bidirectional = family.encoder is not None
        self.n_heads: int = model.config.num_attention_heads
        kind = PostNormLayer if self.bidirectional else Layer
        self.layers = [
            kind(block, family, self.n_heads) for block in self.base.get_submodule(family.blocks)
        ]
        self.final_norm = (
            self.base.get_submodule(family.final_norm) if family.final_norm else nn.Identity()
        )

    @property
    def device(self) -> torch.device:
        return self.model.device

    @property
    def unembedding(self) -> Tensor:
        return self.model.get_output_embeddings().weight

    @property
    def budget(self) -> int:
        """Tokens a pack."""
        return token_budget(self.device, len(self.layers), self.model.config.hidden_size)

    def plan(
        self, sequences: Sequence[Tokens], group: int = 1, share: int = EVERYTHING
    ) -> list[list[int]]:
        return plan_packs(sequences, self.budget, group, 0 if self.bidirectional else share)

    def pack(
        self, sequences: Sequence[Tokens], texts: Sequence[int], share: int = EVERYTHING
    ) -> Pack:
        return build_pack(sequences, texts, self.device, share, self.bidirectional)

    def embed(self, tokens: Tensor) -> Tensor:
        """Its gradient is sparse, and so touches a pack's rows of the table instead of all."""
        table = self.model.get_input_embeddings()
        return nn.functional.embedding(tokens, table.weight, table.padding_idx, sparse=True)

    def first_residual(self, embeddings: Tensor, pack: Pack) -> Tensor:
        """Token embeddings with all that the model adds to them before its first block."""
        if not self.family.encoder:
            return self.with_positions(embeddings, pack.positions)
        config = self.model.config
        given = {
            "inputs_embeds": embeddings[None],
            "position_ids": pack.positions[None] + first_position(config),
        }
        if types := getattr(config, "type_vocab_size", 0):
            given["token_type_ids"] = segments(pack.tokens, pack.positions, self.separator)[
                None
            ] * (types > 1)
        return self.base.embeddings(input_ids=None, **given)[0]

    def with_positions(self, embeddings: Tensor, positions: Tensor) -> Tensor:
        """A decoder's first residual."""
        if not self.family.positions:
            return embeddings
        return embeddings + self.base.get_submodule(self.family.positions)(positions)

    def rotary(self, positions: Tensor) -> Rotary:
        if not hasattr(self.base, "rotary_emb"):
            return None
        cosines, sines = self.base.rotary_emb(
            self.model.get_input_embeddings().weight, positions[None]
        )
        return cosines[0], sines[0]

    @contextmanager
    def norm_scales_held(self) -> Iterator[None]:
        """Within this, gradients treat what each norm divides by as a constant."""

        def hold(norm: Any, inputs: tuple[Tensor], output: Tensor) -> Tensor:
            if isinstance(norm, nn.LayerNorm):
                scale = (inputs[0].var(-1, correction=0, keepdim=True) + norm.eps).sqrt()
            else:
                scale = (inputs[0].square().mean(-1, keepdim=True) + norm.variance_epsilon).sqrt()
            bias = getattr(norm, "bias", 0)
            return (output - bias) * (scale / scale.detach()) + bias

        norms = [norm for layer in self.layers for norm in (layer.attention_norm, layer.mlp_norm)]
        with ExitStack() as hooks:
            for norm in [*norms, self.final_norm] if self.family.final_norm else norms:
                hooks.enter_context(norm.register_forward_hook(hold))
            yield
