"""Scoring, training and attribution beside `pipeline`, `Trainer`, `captum` and `lime`."""

from functools import cache, partial

import numpy as np
import peers
import torch
import transformers
import workloads
from harness import Case, Race, same
from workloads import classifier, needed_flop, texts

from shortcut_lens.attribution.explain import explain
from shortcut_lens.attribution.methods.lime import sample_seed
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.training.loop import train
from shortcut_lens.training.settings import TrainingSettings
from shortcut_lens.training.texts import TextLearner

CLASSES = (1, 0)


@cache
def peer(kind):
    model, tokenizer = peers.load(workloads.folder(kind))
    pipeline = transformers.pipeline("text-classification", model, tokenizer=tokenizer)
    pipeline("This reads the weights into memory.")
    return pipeline


def scoring(kind, count, length):
    ours, theirs, own = classifier(kind), peer(kind), texts(kind, count, length)
    flop = needed_flop(ours, ours.tokens(own))
    return Race(lambda: ours.logits(own), lambda: peers.score(theirs, own), flop=flop)


def training(kind, count, length, batch_size):
    """The sides draw different batches, so a tiny rate keeps their mean losses comparable."""
    ours, theirs = Classifier.load(workloads.folder(kind)), peers.load(workloads.folder(kind))
    own, labels = texts(kind, count, length), [number % 2 for number in range(count)]
    settings = TrainingSettings(epochs=1, batch_size=batch_size, learning_rate=1e-9)
    sequences = ours.tokens(own)
    flop = sum(
        3 * needed_flop(ours, sequences[at : at + batch_size]) for at in range(0, count, batch_size)
    )
    return Race(
        lambda: float(
            np.mean(train(TextLearner(ours, own, labels, settings, "float32"), settings))
        ),
        lambda: peers.train(*theirs, own, labels, batch_size, 1e-9),
        flop=flop,
    )


def attribution(kind, count, length, method, **options):
    ours, model, own = classifier(kind), peer(kind).model, texts(kind, count, length)
    encoded = ours.encode(own)
    text, blank = encoded[0], ours.blank_id

    def occlusion():
        shorter = [text.without([index]) for index in range(len(text.offsets))]
        return [peers.differences(model, [text.tokens]) - peers.differences(model, shorter)]

    def gradients():
        by_length = {}
        for one in encoded:
            by_length.setdefault(len(one.tokens), []).append(one.tokens)
        scores = {n: iter(peers.gradient_x_input(model, rows)) for n, rows in by_length.items()}
        return [next(scores[len(one.tokens)])[one.own] for one in encoded]

    arguments = model, text.tokens, text.own, blank, *options.values()
    theirs = {
        "lime": lambda: [peers.lime(*arguments, sample_seed(text))],
        "ig": lambda: [peers.integrated_gradients(*arguments)],
        "occlusion": occlusion,
        "gradient_x_input": gradients,
    }
    return Race(
        lambda: [
            torch.tensor(one.scores) for one in explain(ours, own, method, CLASSES, **options)
        ],
        theirs.get(method),
        partial(same, atol=5e-3),
        flop=needed_flop(ours, ours.tokens(own)) if method == "hta" else None,
    )


def _cases(kind):
    def case(feature, peer, work, count, length, *more, short=False, **options):
        what = f"of {length} tokens" if isinstance(length, int) else f"of two sentences, {length}"
        size = ", ".join([kind, f"{count} {what}", *(f"{n} {name}" for name, n in options.items())])
        return Case(
            feature, size, peer, partial(work, kind, count, length, *more, **options), short=short
        )

    usual = "prompted" if kind == "decoder" else "plain"
    for count, length in [
        (1, 20),
        (200, 20),
        (48, usual),
        (4, 512),
        *[(2000, 20)] * (kind == "encoder"),
    ]:
        yield case("scoring", "pipeline", scoring, count, length, short=count < 100)
    for count, length, batch in [(96, 20, 32), (48, usual, 16), (4, 512, 4)]:
        yield case("training", "Trainer", training, count, length, batch, short=length == usual)
    for count, length in [(1, 20), (200, 20), (48, usual), (4, 512)]:
        yield case("hta", None, attribution, count, length, "hta", short=length == usual)
    for length, samples, steps in [(20, 200, 50), (usual, 60, 25), (512, 6, 3)]:
        yield case(
            "lime", "lime", attribution, 1, length, "lime", samples=samples, short=length == usual
        )
        yield case("ig", "captum", attribution, 1, length, "ig", steps=steps, short=length == usual)
    yield case("occlusion", "batched passes", attribution, 1, 20, "occlusion", short=True)
    for count, length in [(1, 20), (64, 20), (2, 512)]:
        yield case(
            "gradient_x_input",
            "captum",
            attribution,
            count,
            length,
            "gradient_x_input",
            short=count == 64,
        )
    for method in ("gradient_norm", "relay"):
        yield case(method, None, attribution, 64, 20, method, short=True)


CASES = [case for kind in ("decoder", "encoder") for case in _cases(kind)]
