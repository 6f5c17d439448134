"""Path patching and ablation against TransformerLens hooks."""

import random

import pytest
import torch
from tiny import TEXTS
from torch.testing import assert_close

from shortcut_lens.circuits.ablation import ablated_logits, mean_outputs, random_heads
from shortcut_lens.circuits.senders import sender_names
from shortcut_lens.circuits.to_output import label_heads, patch_to_output
from shortcut_lens.circuits.via_heads import patch_circuit, patch_via_heads
from shortcut_lens.errors import InputError
from shortcut_lens.reference.patching import path_patch, zero_ablate

MODES = ["through_mlps", "residual"]
CLOSE = {"atol": 2e-5, "rtol": 1e-4}


def swapped(classifier):
    """Each text beside a copy with its first two tokens changed."""
    return [
        (text.tokens, (*text.tokens[: text.first], 70, 71, *text.tokens[text.first + 2 :]))
        for text in classifier.encode(TEXTS[1:])
    ]


@pytest.mark.parametrize("mode", MODES)
def test_to_the_output(classifier, bridge, mode):
    pairs = swapped(classifier)
    slow = path_patch(bridge, pairs, sender_names(classifier.network), mode)
    assert slow.abs().max() > 1e-2
    assert_close(patch_to_output(classifier, pairs, [mode])[mode], slow, **CLOSE)


@pytest.mark.parametrize("receivers", [[(1, 2), (2, 0), (2, 3)], [(2, 1)], [(0, 0), (1, 1)]])
def test_via_keys_and_values(classifier, bridge, receivers):
    pairs = swapped(classifier)[:2]
    fast = patch_via_heads(classifier, pairs, receivers, ["keys", "values"], MODES)
    assert len(fast) == 4
    for (via, mode), effects in fast.items():
        slow = path_patch(bridge, pairs, sender_names(classifier.network), mode, receivers, [via])
        assert slow.abs().max() > 1e-3
        assert_close(effects, slow, **CLOSE)


def test_the_papers_circuit(classifier, bridge):
    pairs, receivers = swapped(classifier), [(1, 2), (2, 0)]
    base, donor, circuit = patch_circuit(classifier, pairs, receivers)
    slow = path_patch(bridge, pairs, ["mlp0"], "through_mlps", receivers, ["keys", "values"])
    assert_close(circuit - base, slow[:, 0], **CLOSE)
    assert_close(donor, bridge.logits([pair[1] for pair in pairs]), **CLOSE)


def test_patching_a_run_with_itself_gives_zero(classifier):
    pairs = [(tokens, tokens) for tokens in classifier.tokens(["Al Li shines."])]
    direct = patch_to_output(classifier, pairs, MODES)
    indirect = patch_via_heads(classifier, pairs, [(1, 0), (2, 1)], ["keys", "values"], MODES)
    assert max(effect.abs().max() for effect in [*direct.values(), *indirect.values()]) < 1e-5


def test_names_of_unequal_length_are_refused(gpt2):
    pair = tuple(gpt2.tokens(["Al Li shines.", "Wojciech Szczęsny shines."]))
    with pytest.raises(InputError, match="cannot be patched"):
        patch_to_output(gpt2, [pair])
    with pytest.raises(InputError, match="cannot be patched"):
        patch_via_heads(gpt2, [pair], [(2, 0)])


def test_label_heads_are_the_strongest_heads_and_never_mlps():
    effects = torch.tensor([[0.0, 1.0, 9.0, 3.0, -8.0, 9.0], [0.0, 2.0, 9.0, 1.0, -8.0, 9.0]])
    assert label_heads(effects, n_heads=2, count=2) == [(1, 0), (0, 1)]


def test_zero_ablation(classifier, bridge):
    sequences, heads = classifier.tokens(TEXTS), [(1, 0), (2, 3)]
    intact, ablated = ablated_logits(classifier, sequences, [{}, dict.fromkeys(heads, 0.0)])
    assert_close(intact, bridge.logits(sequences), **CLOSE)
    assert_close(ablated, zero_ablate(bridge, sequences, heads), **CLOSE)


def test_mean_ablation(classifier, bridge):
    sequences, name = classifier.tokens(TEXTS), "blocks.1.attn.hook_z"
    mean = torch.stack([bridge.cache([tokens])[name][0, -1, 2] for tokens in sequences]).mean(0)

    def put_mean(activation, hook):
        return activation.index_copy(2, torch.tensor([2]), mean.expand_as(activation[:, :, :1]))

    ablation = mean_outputs(classifier.network, sequences, [(1, 2)])
    fast = ablated_logits(classifier, sequences, [ablation])[0]
    assert_close(fast, bridge.logits(sequences, [(name, put_mean)]), **CLOSE)


def test_random_heads_are_other_heads_of_the_same_layers():
    heads = [(10, 1), (11, 4), (11, 6)]
    drawn = random_heads(heads, 12, random.Random(0))
    assert [layer for layer, _ in drawn] == [10, 11, 11]
    assert len({*drawn, *heads}) == 6
