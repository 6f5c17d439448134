"""Each feature beside the usual way to do it: TransformerLens, padded batches and full logits.

A case returns both times for the same work, and fails unless both sides give the same answers.
"""

import time
from dataclasses import dataclass
from functools import partial

import polars as pl
import torch
from torch.testing import assert_close

from shortcut_lens.attribution.explain import explain
from shortcut_lens.attribution.methods.lime import sample_seed
from shortcut_lens.circuits.senders import sender_names
from shortcut_lens.circuits.to_output import patch_to_output
from shortcut_lens.circuits.via_heads import patch_via_heads
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.reference import baselines, hta, patching
from shortcut_lens.reference.bridge import Bridge
from shortcut_lens.training.loop import train
from shortcut_lens.training.settings import TrainingSettings

BATCH = 16
CLASSES = (1, 0)
RECEIVERS = [(10, 10), (11, 4), (11, 6)]
same = partial(assert_close, atol=2e-3, rtol=1e-3, check_dtype=False)


@dataclass
class Workload:
    classifier: Classifier
    bridge: Bridge
    variants: pl.DataFrame

    def texts(self, reviews, *variants):
        rows = self.variants.filter(pl.col("variant").is_in(variants))
        return rows["text"].head(reviews * len(variants)).to_list()

    def pairs(self, count):
        runs = (self.classifier.tokens(self.texts(count, name)) for name in ("bad", "random_bad"))
        return list(zip(*runs, strict=True))


def timed(work):
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start


def batches(items, size=BATCH):
    return [items[start : start + size] for start in range(0, len(items), size)]


def scoring(work):
    texts = work.texts(32, "original", "good", "bad")
    fast, ours = timed(lambda: work.classifier.logits(texts))
    with torch.no_grad():
        slow, theirs = timed(
            lambda: [work.bridge.logits(batch) for batch in batches(work.classifier.tokens(texts))]
        )
    same(fast, torch.cat(slow).cpu())
    return "32 reviews in 3 variants", ours, theirs


def head_attribution(work, peer_batch=BATCH, variants=("bad",)):
    texts = work.texts(32 // len(variants), *variants)
    fast, ours = timed(lambda: explain(work.classifier, texts, "hta", CLASSES, tau=0))
    slow, theirs = timed(
        lambda: [
            scores
            for batch in batches(work.classifier.encode(texts), peer_batch)
            for scores in hta.hta(work.bridge, batch, CLASSES, 0)
        ]
    )
    same([torch.tensor(explanation.scores) for explanation in fast], slow)
    return f"32 texts of {32 // len(variants)} reviews", ours, theirs


def integrated_gradients(work):
    texts, blank = work.texts(1, "bad"), work.classifier.blank_id
    (fast,), ours = timed(lambda: explain(work.classifier, texts, "ig", CLASSES, steps=50))
    slow, theirs = timed(
        lambda: baselines.integrated_gradients(work.bridge, fast.encoded, CLASSES, blank, 50)
    )
    same(torch.tensor(fast.scores), slow)
    return "1 review, 50 steps", ours, theirs


def lime(work):
    texts, blank = work.texts(1, "bad"), work.classifier.blank_id
    (fast,), ours = timed(lambda: explain(work.classifier, texts, "lime", CLASSES, samples=100))
    seed = sample_seed(fast.encoded)
    slow, theirs = timed(
        lambda: baselines.lime(work.bridge, fast.encoded, CLASSES, blank, 100, seed)
    )
    same(torch.tensor(fast.scores), slow)
    return "1 review, 100 samples", ours, theirs


def relay_against_lime(work):
    """Two methods, so their answers differ: this is the cost of a score of like quality."""
    texts = work.texts(1, "bad")
    _, ours = timed(lambda: explain(work.classifier, texts, "relay", CLASSES))
    _, theirs = timed(lambda: explain(work.classifier, texts, "lime", CLASSES, samples=1000))
    return "1 review", ours, theirs


def _peer_patching(work, pairs, fast, senders, *route):
    """The peer runs whole passes for any sender, so it is timed on 1 and on 11, and scaled up."""
    names = sender_names(work.classifier.network)
    sample = [round(step * (senders - 1) / 10) for step in range(11)]
    _, one = timed(lambda: patching.path_patch(work.bridge, pairs, names[:1], *route))
    slow, eleven = timed(
        lambda: patching.path_patch(work.bridge, pairs, [names[i] for i in sample], *route)
    )
    same(fast[:, sample], slow)
    return one + (eleven - one) / 10 * (senders - 1)


def patching_to_output(work):
    pairs = work.pairs(BATCH)
    fast, ours = timed(lambda: patch_to_output(work.classifier, pairs)["through_mlps"])
    theirs = _peer_patching(work, pairs, fast, 156, "through_mlps")
    return f"{BATCH} pairs, 156 senders", ours, theirs


def patching_via(work, via, mode):
    pairs = work.pairs(3)
    fast, ours = timed(lambda: patch_via_heads(work.classifier, pairs, RECEIVERS, [via], [mode]))
    theirs = _peer_patching(work, pairs, fast[via, mode], 143, mode, RECEIVERS, [via])
    return "3 pairs, 143 senders, 3 heads", ours, theirs


def training(work):
    """One of the paper's updates: four batches of 16, every weight, the whole vocabulary."""
    rows = work.variants.filter(variant="original").head(4 * BATCH)
    texts, labels = rows["text"].to_list(), rows["label"].to_list()

    def usual():
        model = work.bridge.model.requires_grad_(True)
        optimizer, total = torch.optim.AdamW(model.parameters(), lr=5e-5), 0.0
        for batch in zip(batches(work.classifier.tokens(texts)), batches(labels), strict=True):
            loss = work.bridge.loss(*batch) / 4
            loss.backward()
            total += loss.item()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        return [total]

    settings = TrainingSettings(epochs=1)
    fast, ours = timed(lambda: train(work.classifier, texts, labels, settings, precision="float32"))
    slow, theirs = timed(usual)
    same(fast, slow)
    return "64 reviews", ours, theirs


PEERS = {"relay": "our LIME, 1,000 samples"}
# Training changes the weights, so it comes last.
CASES = {
    "scoring": scoring,
    "hta": head_attribution,
    "hta_peer_unpadded": partial(head_attribution, peer_batch=1),
    "hta_detection_pairs": partial(head_attribution, variants=("bad", "random_bad")),
    "ig": integrated_gradients,
    "lime": lime,
    "relay": relay_against_lime,
    "patching_to_output": patching_to_output,
    **{
        f"patching_via_{via}_{mode}": partial(patching_via, via=via, mode=mode)
        for via in ("values", "keys")
        for mode in ("through_mlps", "residual")
    },
    "training": training,
}
