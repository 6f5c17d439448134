"""What a penalty adds to a training step, and the independence test beside causal-learn's."""

from functools import partial

import numpy as np
import workloads
from harness import Case, Race

from shortcut_lens.data.examples import Examples
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.stats.conditional import conditional_test, gaussian_factor
from shortcut_lens.training.loop import train
from shortcut_lens.training.objectives import Objective, Robust
from shortcut_lens.training.settings import ObjectiveSettings, TrainingSettings
from shortcut_lens.training.texts import TextLearner


def penalty(name, penalise, count):
    """One update on the same texts, with and without it."""
    model, texts = Classifier.load(workloads.SST2), workloads.texts("encoder", count, "plain")
    labels, groups = np.arange(count) % 2, np.arange(count)[:, None] // 2 % 2
    examples = Examples(np.array(texts, object), labels, groups, ("a", "b"), {"v": ("x", "y")})
    settings = TrainingSettings(epochs=1, batch_size=count, learning_rate=1e-9)
    learner = TextLearner(model, texts, labels.tolist(), settings)
    robust = Robust(
        ObjectiveSettings(objective=name, penalise=penalise), examples, count, learner.device
    )
    step = partial(train, learner, settings, 0)
    step(robust)
    return Race(partial(step, robust), partial(step, Objective()), check=lambda *_: None)


def independence(rows):
    """The libraries choose bandwidths differently, so their verdicts are compared."""
    from causallearn.utils.KCI.KCI import KCI_CInd

    rng = np.random.default_rng(0)
    z = rng.integers(2, size=(rows, 3)).astype(float)
    b = (rng.random((rows, 1)) < 0.3 + 0.4 * z[:, :1]).astype(float)
    null = z[:, :1] + rng.normal(size=(rows, 2))

    def ours():
        factors = [map(gaussian_factor, (np.hstack([a, z]), b, z)) for a in (null, null + b)]
        return [conditional_test(*own)[1] < 0.001 for own in factors]

    return Race(
        ours,
        lambda: [bool(KCI_CInd().compute_pvalue(a, b, z)[0] < 0.001) for a in (null, null + b)],
    )


CASES = [
    Case(
        f"{name}_step",
        f"encoder, {count} texts, on the {on}",
        "a plain step",
        partial(penalty, name, on, count),
        short=count < 20,
    )
    for name, on, count in [
        ("weighted_mmd", "prediction", 16),
        ("weighted_mmd", "representation", 48),
        ("weighted_hsic", "representation", 16),
    ]
]
CASES += [
    Case("independence_test", f"{n} rows", "causal-learn", partial(independence, n), short=True)
    for n in (200, 2000)
]
