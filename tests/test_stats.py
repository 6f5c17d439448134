"""Estimates against other libraries, and intervals against simulation."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from shortcut_lens.stats.intervals import mean, paired_drop, proportion, recovered_share
from shortcut_lens.stats.separation import auroc, cohens_d
from shortcut_lens.study import detection, performance, words


def coverage(draw, truth, repeats=400):
    rng = np.random.default_rng(0)
    return np.mean([(found := draw(rng)).low <= truth <= found.high for _ in range(repeats)])


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_wilsons_interval(hits):
    found = proportion(np.arange(20) < hits)
    assert (found.low, found.high) == pytest.approx(
        stats.binomtest(hits, 20).proportion_ci(method="wilson")
    )


def test_students_interval():
    sample = [1.0, 4.0, 2.5, 9.0]
    assert (mean(sample).low, mean(sample).high) == pytest.approx(
        stats.ttest_1samp(sample, 0).confidence_interval()
    )


def test_the_interval_of_acac_covers_the_truth():
    def draw(rng):
        first, second = rng.random((2, 60))
        return paired_drop((first < 0.8, first < 0.5), (second < 0.7, rng.random(60) < 0.6))

    assert 0.93 <= coverage(draw, 0.2) <= 0.98
    unchanged = paired_drop(([1] * 30, [1] * 30))
    assert unchanged.low < unchanged.value == 0 < unchanged.high


def test_the_interval_of_a_recovered_share_covers_the_truth_or_is_unbounded():
    def draw(rng):
        whole = rng.normal(2, 2, 40)
        return recovered_share(0.6 * whole + rng.normal(0, 1, 40), whole)

    assert 0.92 <= coverage(draw, 0.6) <= 0.98
    assert recovered_share([1, 0, 0, 1], [1, -1, 0, 1]).high == np.inf


def test_auroc_with_ties_and_never_flipped():
    rng = np.random.default_rng(0)
    shortcut, control = rng.integers(0, 5, 50), rng.integers(2, 7, 50)
    expected = roc_auc_score([1] * 50 + [0] * 50, [*shortcut, *control])
    assert auroc(shortcut, control).value == pytest.approx(expected)
    assert expected < 0.5
    assert cohens_d(shortcut, control).value < 0


def test_separation_intervals():
    assert (
        coverage(
            lambda rng: auroc(rng.normal(1, 1, 30), rng.normal(0, 1, 30)), stats.norm.cdf(0.5**0.5)
        )
        >= 0.93
    )
    assert coverage(lambda rng: cohens_d(rng.normal(1, 1, 60), rng.normal(0, 1, 60)), 1, 150) >= 0.9
    assert auroc([2] * 30, [1] * 30).low < 0.99
    assert cohens_d([1, 3], [0, 0]).value == pytest.approx(2 / 0.5**0.5)


def answers(shares, n=10_000):
    return pl.concat(
        pl.DataFrame(
            {"review": np.arange(n) + label * n, "correct": np.arange(n) < round(share * n / 100)}
        ).with_columns(label=label, variant=pl.lit(variant))
        for (label, variant), share in shares.items()
    )


def test_acac_of_the_papers_figure_3a():
    shares = {(1, "original"): 84.09, (1, "bad"): 54.30, (0, "original"): 69.91, (0, "good"): 33.43}
    found = performance.acac_columns(answers(shares))
    assert [
        found[name] for name in ("acac", "bad_effect", "good_effect", "accuracy")
    ] == pytest.approx([33.135, 29.79, 36.48, 77])


def test_faithfulness_of_the_papers_table_1():
    runs = ("random_bad", "bad", "patched")
    shares = dict(
        zip(
            [(c, r) for c in (1, 0) for r in runs],
            [83.1, 63.5, 72.1, 72.2, 88.8, 83.6],
            strict=True,
        )
    )
    table = performance.faithfulness_table(answers(shares).with_columns(logit_difference="correct"))
    assert table["recovered"].to_list() == pytest.approx([11 / 19.6, 11.4 / 16.6])


def test_a_group_with_no_correct_answer_is_zero_percent():
    table = performance.accuracy_table(answers({(1, "bad"): 0, (1, "good"): 100}, n=10))
    assert table["variant", "accuracy"].rows() == [("bad", 0), ("good", 100)]


def test_a_few_shot_change_is_paired_by_draw():
    rows = [(0, "plain", 90.0), (0, "cued", 80.0), (1, "plain", 30.0), (1, "cued", 20.0)]
    draws = pl.DataFrame(rows, ["draw", "variant", "accuracy"], orient="row").with_columns(
        model=pl.lit("m"), parameters=1, demonstrations=pl.lit("plain"), reviews=10
    )
    cued = performance.few_shot_table(draws).row(1, named=True)
    assert (cued["accuracy"], cued["change_ci_low"], cued["change_ci_high"]) == (50, -10, -10)


def test_precision_at_k_and_rank():
    assert detection.rank_of_cue([0.1, -5, 3, 0.2, 2], [1, 4]) == (0.5, 3)
    assert detection.rank_of_cue([0, 0, 0], [0]) == (0, 3)


def test_cue_scores_are_sizes():
    row = {
        "category": "x",
        "review": "r",
        "variant": "bad",
        "scores": [9.0, -3.0, 1.0],
        "cue_tokens": [1, 2],
    }
    assert detection.cue_scores(pl.DataFrame([row]))["max", "sum"].row(0) == (3, 4)


def test_the_three_measures_of_table_4():
    row = {
        "category": "plain",
        "text": "superb 4/10",
        "offsets": [[0, 6], [6, 8], [8, 9], [9, 11]],
        "scores": [2.0, 1.0, 0.0, -5.0],
    }
    found = dict(words.qualitative_table(pl.DataFrame([row]))["measure", "value"].rows())
    assert found == pytest.approx(
        {"sentiment_words": 1, "position_in_word": 3, "entropy": stats.entropy([2, 1, 5])}
    )
