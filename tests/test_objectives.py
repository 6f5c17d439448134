"""Penalties, weights and samplers against brute force, and what each objective minimises."""

import itertools
import math

import numpy as np
import polars as pl
import pytest
import torch
from sklearn.metrics import roc_auc_score
from tiny import reviews
from torch.nn import functional
from torch.testing import assert_close

from shortcut_lens.data.examples import Examples
from shortcut_lens.engine import memory
from shortcut_lens.errors import InputError
from shortcut_lens.stats.separation import weighted_auroc
from shortcut_lens.stats.weights import balancing_weights, permutation_weights
from shortcut_lens.study.robustness.selection import choose, summary_table
from shortcut_lens.study.robustness.settings import Method
from shortcut_lens.training import penalties, sampling
from shortcut_lens.training.features import FeatureClassifier, FeatureLearner
from shortcut_lens.training.fit import Fitter
from shortcut_lens.training.loop import backpropagate
from shortcut_lens.training.objectives import Robust, check_overlap
from shortcut_lens.training.settings import FitSettings, ObjectiveSettings, default_settings
from shortcut_lens.training.state import TrainingState
from shortcut_lens.training.texts import TextLearner

N, CPU = 12, torch.device("cpu")
_rng = np.random.default_rng(0)
FEATURES, WEIGHTS = torch.tensor(_rng.normal(size=(N, 3))), torch.tensor(_rng.random(N) + 0.1)
GROUPS, LABELS = torch.arange(N) % 2, (torch.arange(N) >= 5).long()


def k(a, b, sigma):
    return math.exp(-float(((a - b) ** 2).sum()) / (2 * sigma**2))


def brute_mmd(first, second, sigma):
    def term(left, right):
        pairs = [(WEIGHTS[i] * WEIGHTS[j], i, j) for i in left for j in right]
        return sum(w * k(FEATURES[i], FEATURES[j], sigma) for w, i, j in pairs) / sum(
            p[0] for p in pairs
        )

    return term(first, first) + term(second, second) - 2 * term(first, second)


def shortcut_data(rows, agreement, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.arange(rows) % 2
    cues = np.where(rng.random(rows) < agreement, labels, 1 - labels)
    values = rng.normal(size=(rows, 2)) + np.column_stack([1.5 * labels, 4 * cues])
    return Examples(values.astype(np.float32), labels, cues[:, None], ("a", "b"), {"v": ("x", "y")})


def test_mmd_matches_brute_force_sums():
    mmd = penalties.weighted_mmd
    assert_close(
        mmd(FEATURES, GROUPS, WEIGHTS, 1.5), brute_mmd(range(0, N, 2), range(1, N, 2), 1.5)
    )
    thirds = itertools.combinations([range(start, N, 3) for start in range(3)], 2)
    assert_close(
        mmd(FEATURES, torch.arange(N) % 3, WEIGHTS, 2), sum(brute_mmd(*p, 2) for p in thirds) / 3
    )
    assert_close(
        penalties.conditional_mmd(FEATURES, GROUPS, LABELS, WEIGHTS, 1),
        brute_mmd([0, 2, 4], [1, 3], 1) + brute_mmd([6, 8, 10], [5, 7, 9, 11], 1),
    )


def test_the_default_bandwidth_is_the_root_mean_squared_distance_and_ignores_scale():
    sigma = math.sqrt(np.mean([float(((a - b) ** 2).sum()) for a in FEATURES for b in FEATURES]))
    expected = brute_mmd(range(0, N, 2), range(1, N, 2), sigma)
    assert_close(penalties.weighted_mmd(50 * FEATURES + 7, GROUPS, WEIGHTS), expected)


@pytest.mark.parametrize(
    "features", [FEATURES, torch.zeros(N, 3).double()], ids=["spread", "equal"]
)
def test_a_missing_group_or_equal_features_give_no_nan(features):
    features = features.clone().requires_grad_()
    penalty = penalties.weighted_mmd(features, GROUPS * 0, WEIGHTS)
    penalty = penalty + penalties.conditional_mmd(features, LABELS, LABELS, WEIGHTS)
    assert penalty == 0
    assert not torch.autograd.grad(penalty, features)[0].any()


def test_hsic_matches_brute_force_sums():
    v, u = torch.stack([GROUPS, LABELS], 1).double(), WEIGHTS / WEIGHTS.mean()
    a, b = (
        [[k(x[i], x[j], 1.2) for j in range(N)] for i in range(N)] for x in (FEATURES + v[:, :1], v)
    )
    pairs = list(itertools.product(range(N), repeat=2))
    expected = (
        sum(u[i] * u[j] * a[i][j] * b[i][j] for i, j in pairs) / N**2
        + sum(a[i][j] for i, j in pairs) * sum(u[i] * u[j] * b[i][j] for i, j in pairs) / N**4
        - 2 * sum(u[i] * a[i][j] * b[i][m] * u[m] for i, j in pairs for m in range(N)) / N**3
    )
    assert_close(penalties.weighted_hsic(FEATURES + v[:, :1], v, WEIGHTS, 1.2), expected)


@pytest.mark.parametrize(
    ("weigh", "tolerance"), [(balancing_weights, 1e-12), (permutation_weights, 0.004)]
)
def test_weights_make_the_label_independent_of_the_auxiliary_labels(weigh, tolerance):
    rng = np.random.default_rng(0)
    auxiliary = rng.integers(2, size=(3000, 2))
    groups = auxiliary @ [1, 2]
    labels = np.where(rng.random(3000) < 0.7, groups % 3, rng.integers(3, size=3000))
    weights = weigh(labels, groups if weigh is balancing_weights else auxiliary)
    joint = np.histogram2d(labels, groups, [3, 4], weights=weights)[0] / weights.sum()
    assert_close(
        joint, np.outer(np.bincount(labels), np.bincount(groups)) / 3000**2, atol=tolerance, rtol=0
    )


def test_weighted_auroc_matches_scikit_learn():
    scores = FEATURES[:, 0].round()
    expected = roc_auc_score(LABELS, scores, sample_weight=WEIGHTS)
    assert weighted_auroc(scores.numpy(), LABELS.numpy(), WEIGHTS.numpy()) == pytest.approx(
        expected
    )


def test_every_batch_has_a_rare_cell_and_the_rates_undo_its_oversampling():
    cells = np.repeat([0, 1, 2, 3], [4985, 4985, 24, 6])
    (epoch,) = sampling.stratified(cells, 1, np.random.default_rng(0))
    assert all(len(set(batch)) == 4 for batch in cells[epoch].reshape(-1, 16))
    undone = np.bincount(cells[epoch], 1 / sampling.sampling_rates(cells)[cells[epoch]])
    assert undone == pytest.approx(np.bincount(cells), rel=0.01)


@pytest.mark.parametrize("name", ["weights", "weighted_mmd"])
def test_over_an_epoch_the_weighted_loss_counts_every_cell_as_independence_would(name):
    examples = shortcut_data(2000, 0.95)
    model = FeatureClassifier.new(examples.inputs, 0, "ab", 0)
    learner = FeatureLearner(model, examples.inputs, examples.labels)
    objective = Robust(ObjectiveSettings(objective=name, alpha=0), examples, 64, CPU)
    (epoch,) = objective.epochs(learner.order, 1, 0)
    model.output.weight.data = torch.tensor([[0.0, 0], [0, 4]])
    losses = functional.cross_entropy(
        model.logits(examples.inputs), learner.labels, reduction="none"
    ).numpy()
    y, v = examples.labels, examples.auxiliary[:, 0]
    ideal = sum(
        (y == a).mean() * (v == b).mean() * losses[(y == a) & (v == b)].mean()
        for a in (0, 1)
        for b in (0, 1)
    )
    assert ideal > 2 * losses.mean()
    assert float(backpropagate(learner, epoch.tolist(), objective)) == pytest.approx(
        ideal, rel=0.02
    )


def test_a_penalty_over_several_packs_has_the_gradient_of_one_plain_batch(
    model_folders, monkeypatch
):
    from shortcut_lens.engine.classifier import Classifier

    monkeypatch.setattr(memory, "CPU_TOKENS", 120)
    ours, theirs = (Classifier.load(model_folders["distilbert"], device="cpu") for _ in range(2))
    texts = [row["text"] for row in reviews(N)]
    examples = Examples(
        np.array(texts, object), LABELS.numpy(), GROUPS.numpy()[:, None], "abc", {"v": "xy"}
    )
    settings = ObjectiveSettings(
        objective="weighted_mmd", alpha=5, bandwidth=2, penalise="representation"
    )
    learner = TextLearner(ours, texts, LABELS.tolist(), FitSettings())
    learner.trainable()
    backpropagate(learner, list(range(N)), Robust(settings, examples, N, CPU))

    read = []
    theirs.model.classifier.register_forward_pre_hook(lambda _, inputs: read.append(inputs[0]))
    logits = theirs.model(**theirs.tokenizer(texts, padding=True, return_tensors="pt")).logits
    u = torch.tensor(balancing_weights(LABELS.numpy(), GROUPS.numpy())).float()
    loss = (u * functional.cross_entropy(logits, LABELS, reduction="none")).sum() / u.sum()
    (loss + 5 * penalties.weighted_mmd(read[0], GROUPS, u, 2)).backward()
    assert_close(
        *([p.grad for p in one.model.parameters()] for one in (ours, theirs)), atol=1e-4, rtol=1e-3
    )


def fit(name, examples, state=None):
    settings = FitSettings(**default_settings(False, len(examples)) | {"epochs": 12})
    return Fitter(settings).fit(examples, ObjectiveSettings(objective=name), 0, state)


@pytest.mark.parametrize(
    "name",
    [
        "erm",
        "weights",
        "weighted_mmd",
        "conditional_mmd",
        "weighted_hsic",
        "group_dro",
        "rex",
        "last_layer",
    ],
)
def test_only_plain_training_fails_when_the_shortcut_is_reversed(name):
    reversed_ = shortcut_data(2000, 0.1, seed=1)
    logits = fit(name, shortcut_data(1200, 0.9)).logits(reversed_.inputs)
    area = roc_auc_score(reversed_.labels, logits[:, 1] - logits[:, 0])
    assert area < 0.5 if name == "erm" else area > 0.72


def test_group_dro_resumes_with_its_priorities(tmp_path):
    class Dying(TrainingState):
        def due(self):
            self.seen = getattr(self, "seen", 0) + 1
            if self.seen > 10:
                raise KeyboardInterrupt
            return self.seen == 10

    examples = shortcut_data(300, 0.9)
    with pytest.raises(KeyboardInterrupt):
        fit("group_dro", examples, Dying(tmp_path / "state"))
    resumed = fit("group_dro", examples, TrainingState(tmp_path / "state"))
    assert_close(resumed.state_dict(), fit("group_dro", examples).state_dict(), atol=0, rtol=0)


def test_undefined_weights_are_explained():
    with pytest.raises(
        InputError, match="of the 50 training rows where v is 'x', none has the label 'b'"
    ):
        check_overlap(shortcut_data(100, 1.0), "weighted_mmd")


@pytest.mark.parametrize(
    ("method", "best"),
    [
        ({"selection": "standard"}, 0),
        ({"selection": "two_step"}, 2),
        ({"selection": "two_step", "weighted_selection": False}, 1),
        ({"selection": "hsic"}, 1),
    ],
)
def test_selection_takes_the_best_of_the_fits_that_pass(method, best):
    clear, noisy = [0.3, 0.31, 0.29], [0.0, 0.01, 0.09]
    columns = ("weighted_loss", "weighted_mmd", "loss", "mmd", "hsic", "weighted_auroc")
    rows = [
        (0.1, clear, 0.1, clear, 2, 0.9),
        (0.3, [0, 0, 0], 0.3, [0.1] * 3, 1, 0.8),
        (0.2, noisy, 0.2, clear, 0, 0.7),
    ]
    fits = [dict(zip(columns, row, strict=True), hsic_bound=1) for row in rows]
    assert choose(fits, Method(objective="weighted_hsic", **method)) is fits[best]


@pytest.mark.parametrize("seed", range(6))
def test_a_strong_penalty_never_traps_a_linear_model_on_the_wrong_side(seed):
    examples, settings = (
        shortcut_data(256, 0.5, seed),
        FitSettings(epochs=40, batch_size=256, learning_rate=0.1),
    )
    logits = (
        Fitter(settings)
        .fit(examples, ObjectiveSettings(objective="weighted_mmd"), seed)
        .logits(examples.inputs)
    )
    assert roc_auc_score(examples.labels, logits.diff()[:, 0]) > 0.75


def test_a_summary_over_few_seeds_keeps_to_possible_aurocs():
    robust = pl.DataFrame(
        {
            "seed": [0, 0, 1, 1],
            "test_set": ["0.1", "0.9"] * 2,
            "test_correlation": [0.1, 0.9] * 2,
            "auroc": [0.2, 0.9, 0.6, 0.92],
        }
    ).with_columns(benchmark=pl.lit("b"), method=pl.lit("m"), train_size=10, accuracy=50.0)
    row = summary_table(robust).row(0, named=True)
    assert (row["worst_auroc"], row["ci_low"], row["ci_high"]) == pytest.approx((0.4, 0, 1))
    assert (row["spread"], row["spread_ci_low"]) == pytest.approx((0.51, 0))
