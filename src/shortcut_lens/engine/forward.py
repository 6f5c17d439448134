"""The forward pass over a pack, with a hook at each activation."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from torch import Tensor

from shortcut_lens.engine.network import Network
from shortcut_lens.engine.packing import EVERYTHING, Pack, Tokens
from shortcut_lens.progress import progress

Site = Literal["residual", "queries", "keys", "values", "heads", "attention", "mlp"]
Hook = Callable[[Site, int, Tensor], Tensor]
"""Gets a site, a layer and the activation there, and returns the activation to go on with.

In the last layer, `queries`, `heads`, `attention` and `mlp` have one row a text, not one a token.
"""


def unchanged(site: Site, layer: int, activation: Tensor) -> Tensor:
    return activation


class Trace(dict[tuple[Site, int], Tensor]):
    """A hook that keeps the activations at some sites."""

    def __init__(self, *sites: Site) -> None:
        self.sites = sites

    def __call__(self, site: Site, layer: int, activation: Tensor) -> Tensor:
        if site in self.sites:
            self[site, layer] = activation
        return activation


def packs(
    network: Network,
    sequences: Sequence[Tokens],
    label: str,
    group: int = 1,
    share: int = EVERYTHING,
) -> Iterator[Pack]:
    """Packs that cover the sequences, with progress reported under a label."""
    for texts in progress(network.plan(sequences, group, share), label):
        yield network.pack(sequences, texts, share)


def forward(
    network: Network, pack: Pack, hook: Hook = unchanged, embeddings: Tensor | None = None
) -> Tensor:
    """The residual stream before the final norm at each text's answer, [texts, d_model]."""
    if embeddings is None:
        embeddings = network.embed(pack.tokens)
    return run_layers(network, pack, network.first_residual(embeddings, pack), 0, hook)


def run_layers(
    network: Network,
    pack: Pack,
    residual: Tensor,
    first: int,
    hook: Hook = unchanged,
    every_token: bool = False,
) -> Tensor:
    """As `forward`, from the input [tokens, d_model] of layer `first`."""
    rotary = network.rotary(pack.positions)
    for index, layer in enumerate(network.layers[first:], start=first):
        residual = hook("residual", index, residual)
        last = layer is network.layers[-1] and not every_token
        queries, keys, values = layer.project_all(
            layer.read(residual), rotary, pack.answers if last else None
        )
        keys, values = hook("keys", index, keys), hook("values", index, values)
        queries = hook("queries", index, queries)
        if last:
            # Nothing reads the other tokens from here on.
            residual = residual[pack.answers]
            heads = layer.attend(queries, keys, values, pack.mask(pack.answers))
        else:
            heads = pack.blocks.attend(layer.attend, queries, keys, values)
        heads = hook("heads", index, heads)
        attention = hook("attention", index, layer.write(heads))
        mlp = hook("mlp", index, layer.feed_forward(residual, attention))
        residual = residual + attention + mlp
    return residual


def one_row_a_text(network: Network, site: Site, layer: int) -> bool:
    return layer == len(network.layers) - 1 and site not in ("residual", "keys", "values")


def at_answers(network: Network, pack: Pack, site: Site, layer: int, activation: Tensor) -> Tensor:
    """The rows of an activation at each text's answer."""
    return activation if one_row_a_text(network, site, layer) else activation[pack.answers]
