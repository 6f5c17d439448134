"""Edge-level circuits on TransformerLens hooks: a whole pass, edited at every receiver."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from shortcut_lens.engine.packing import Tokens
from shortcut_lens.reference.bridge import Bridge, Hooks

Outputs = dict[str, Tensor]


@torch.no_grad()
def circuit_logits(
    bridge: Bridge,
    prompts: Sequence[Tokens],
    corrupted: Sequence[Tokens] | None,
    kept: Collection[tuple[str, str]],
) -> Tensor:
    """[prompts, vocabulary] at the last token, with each edge that is not kept ablated."""
    _split_inputs(bridge, True)
    ablated: Outputs = {}
    if corrupted is not None:
        bridge.vocabulary_logits(corrupted, _record(bridge, ablated))
    current: Outputs = {}
    parallel = getattr(bridge.model.cfg, "parallel_attn_mlp", False)

    def receive(stream: Tensor, receiver: str, unseen: str = "none") -> Tensor:
        for sender, output in current.items():
            if (sender, receiver) not in kept and not sender.startswith(unseen):
                stream = stream + (ablated.get(sender, 0) - output)
        return stream

    def heads(streams: Tensor, hook: Any, layer: int, kind: str) -> Tensor:
        each = enumerate(streams.unbind(2))
        return torch.stack([receive(stream, f"{layer}.{h}{kind}") for h, stream in each], dim=2)

    def mlp(stream: Tensor, hook: Any, layer: int) -> Tensor:
        return receive(stream, f"mlp{layer}", f"{layer}." if parallel else "none")

    hooks = list(_record(bridge, current))
    for layer in range(bridge.n_layers):
        for kind in "qkv":
            hooks.append(
                (f"blocks.{layer}.hook_{kind}_input", partial(heads, layer=layer, kind=kind))
            )
        hooks.append((f"blocks.{layer}.hook_mlp_in", partial(mlp, layer=layer)))
    hooks.append(("ln_final.hook_in", lambda stream, hook: receive(stream, "output")))
    logits = bridge.vocabulary_logits(prompts, hooks)
    _split_inputs(bridge, False)
    return logits


def _split_inputs(bridge: Bridge, on: bool) -> None:
    bridge.model.set_use_attn_result(on)
    bridge.model.set_use_split_qkv_input(on)
    bridge.model.set_use_hook_mlp_in(on)


def _record(bridge: Bridge, outputs: Outputs) -> Hooks:
    def keep(*names: str) -> Callable[..., Tensor]:
        def hook_function(output: Tensor, hook: Any) -> Tensor:
            outputs.update(
                zip(names, output.unbind(2) if output.ndim == 4 else [output], strict=True)
            )
            return output

        return hook_function

    hooks = [("blocks.0.hook_in", keep("embed"))]
    for layer in range(bridge.n_layers):
        heads = [f"{layer}.{head}" for head in range(bridge.n_heads)]
        hooks.append((f"blocks.{layer}.attn.hook_result", keep(*heads)))
        hooks.append((f"blocks.{layer}.hook_mlp_out", keep(f"mlp{layer}")))
    return hooks
