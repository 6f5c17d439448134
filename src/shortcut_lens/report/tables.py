"""The report's tables, as text."""

from collections.abc import Iterator
from dataclasses import dataclass

from shortcut_lens.report.results import Results, Row
from shortcut_lens.report.wording import (
    case,
    estimate,
    listed,
    method_name,
    number,
    percent,
    run_name,
)

LABELS = ("positive", "negative")
MITIGATIONS = {
    "none": "No change",
    "head_ablation": "Label Heads, zeroed",
    "mean_ablation": "Label Heads, set to their means",
    "both_cues_ablation": "Both cues' Label Heads, zeroed",
    "random_heads": "Random heads of the same layers",
    "leace": "LEACE on the embeddings",
    "deletion": "Cue deleted from the text",
    "repair": "Repair of the cue's embeddings",
}


@dataclass(frozen=True)
class Table:
    name: str
    section: str
    title: str
    caption: str
    header: list[str]
    rows: list[list[str]]

    def widths(self) -> list[int]:
        return [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]


def make_tables(results: Results) -> list[Table]:
    builders = (_runs, _faithfulness, _ablation, _detection, _words, _qualitative, _accuracy)
    return [table for build in builders for table in build(results) if table.rows]


def _settings(run: Row) -> list[str]:
    return [run["shortcut"], percent(run["frequency"]), f"{run['purity']:g}", str(run["seed"])]


def _runs(results: Results) -> Iterator[Table]:
    header = [
        "Shortcut",
        "Frequency",
        "Purity",
        "Seed",
        "Planted",
        "Accuracy",
        "ACAC",
        "Good cue's effect",
        "Bad cue's effect",
        "n",
    ]
    rows = [
        [
            *_settings(run),
            f"{run['planted']} of {run['train_size']}",
            estimate(run, "accuracy", prefix="accuracy_"),
            estimate(run, "acac"),
            estimate(run, "good_effect", prefix="good_"),
            estimate(run, "bad_effect", prefix="bad_"),
            str(run["n"]),
        ]
        for run in results.runs
    ]
    caption = (
        "A cue's effect is the fall in accuracy, in points, on the class that it speaks against."
    )
    yield Table("runs", "effect", "Every run", caption, header, rows)


def _faithfulness(results: Results) -> Iterator[Table]:
    run = results.focus
    rows = [
        [
            row["label"],
            *(
                estimate(row, f"{prefix}accuracy", prefix=prefix)
                for prefix in ("random_", "bad_", "patched_")
            ),
            estimate(row, "recovered", 0, scale=100),
            estimate(row, "logit_recovered", 0, "logit_", scale=100),
            str(row["n"]),
        ]
        for row in results.rows("faithfulness", run=run["run"])
    ]
    header = [
        "Class",
        "Neutral words",
        "Bad cue",
        "Neutral, patched",
        "% of accuracy change",
        "% of logit change",
        "n",
    ]
    caption = (
        f"Accuracy when only the path from MLP 0 through the Label Heads sees {run['bad_cue']}, "
        f"and the share of the cue's effect that this recovers ({run_name(run)})."
    )
    yield Table("table_1", "heads", "Table 1", caption, header, rows)


def _ablation(results: Results) -> Iterator[Table]:
    run = results.focus
    rows = []
    for label in LABELS:
        cells = []
        for variant in ("good", "original", "bad"):
            before, after = (
                results.rows(
                    "ablation_accuracy", run=run["run"], method=method, label=label, variant=variant
                )[0]
                for method in ("none", "head_ablation")
            )
            change = number(after["accuracy"] - before["accuracy"], 1, signed=True)
            cells.append(f"{estimate(after, 'accuracy')} [{change}]")
        rows.append([label, *cells, str(after["n"])])
    heads = listed(results.label_heads(run, "bad_on_positive"))
    caption = (
        f"Accuracy with heads {heads} zeroed, and in square brackets its change ({run_name(run)})."
    )
    yield Table(
        "table_2",
        "removal",
        "Table 2",
        caption,
        ["Class", "Good cue", "As written", "Bad cue", "n"],
        rows,
    )

    rows = [
        [
            MITIGATIONS[row["method"]],
            estimate(row, "acac"),
            estimate(row, "good_effect", prefix="good_"),
            estimate(row, "bad_effect", prefix="bad_"),
            estimate(row, "accuracy", prefix="accuracy_"),
            str(row["n"]),
        ]
        for row in results.rows("mitigation", run=run["run"])
    ]
    header = ["Method", "ACAC", "Good cue's effect", "Bad cue's effect", "Accuracy", "n"]
    caption = (
        "Each way of removing the shortcut, on the same reviews. The random row is a mean "
        "over draws."
    )
    yield Table("mitigation", "removal", "Methods compared", caption, header, rows)


def _detection(results: Results) -> Iterator[Table]:
    rows = []
    for focus in results.focus_runs:
        for run in filter(None, [focus, results.control_of(focus)]):
            for method in results.methods(run=run["run"]):
                which = {"run": run["run"], "method": method, "category": results.detected()}
                top, total = (
                    results.rows("detection", aggregation=how, **which)[0] for how in ("max", "sum")
                )
                (found,) = results.rows("localisation", **which)
                rows.append(
                    [
                        f"{run['shortcut']}, "
                        f"{percent(run['frequency']) if run['frequency'] else 'clean'}",
                        method_name(method),
                        estimate(top, "auroc", 2),
                        estimate(total, "auroc", 2),
                        estimate(total, "cohens_d", 1, "d_"),
                        estimate(found, "precision_at_k", 2),
                        estimate(found, "mean_rank", 1, "rank_"),
                        str(top["n"]),
                    ]
                )
    header = [
        "Run",
        "Method",
        "AUROC, max",
        "AUROC, sum",
        "Cohen's d, sum",
        "Precision at k",
        "Mean rank",
        "n",
    ]
    caption = (
        "Finding the cue. With k the cue's length in tokens, precision is its share of the top k, "
        "and rank is how far down the list its last token lies."
    )
    yield Table("detection", "words", "Detection", caption, header, rows)


def _words(results: Results) -> Iterator[Table]:
    run = results.focus
    method = results.methods(run=run["run"])[0]
    words = results.rows("top_words", run=run["run"], method=method)[:10]
    caption = (
        f"The words with the largest mean {method_name(method)} score, among reviews that include "
        f"{case(run, results.detected())}. Positive scores push towards the positive class."
    )
    rows = [[word["word"], estimate(word, "score", 2), str(word["n"])] for word in words]
    yield Table(
        "top_words", "words", "Strongest words", caption, ["Word", "Mean score", "Reviews"], rows
    )


def _qualitative(results: Results) -> Iterator[Table]:
    run, rows = results.focus["run"], []
    for drop in results.rows("deletion", run=run):
        found = {
            row["measure"]: row
            for row in results.rows("qualitative", run=run, method=drop["method"])
        }
        cells = [
            estimate(found[measure], "value", 2) if measure in found else "–"
            for measure in ("sentiment_words", "position_in_word", "entropy")
        ]
        name = "Random order" if drop["method"] == "random" else method_name(drop["method"])
        rows.append([name, *cells, estimate(drop, "drop", 2), str(drop["n"])])
    header = ["Method", "Sentiment words", "Position in word", "Entropy", "Deletion drop", "n"]
    caption = (
        "On reviews with nothing planted: VADER's strongest words among a review's top five; where "
        "in a word of several tokens the score peaks; how spread out scores are; and the "
        "fall in the "
        "logit difference when the top 5%, 10% and 20% of tokens are deleted (more is more "
        "faithful)."
    )
    yield Table("table_4", "words", "Table 4", caption, header, rows)


def _accuracy(results: Results) -> Iterator[Table]:
    names = {
        "no_name": "no cue fits",
        "original": "as written",
        "good": "Good cue",
        "bad": "Bad cue",
    }
    rows = []
    for run in results.runs:
        for label in LABELS:
            found = {
                row["variant"]: row for row in results.rows("accuracy", run=run["run"], label=label)
            }
            cells = [estimate(found[v], "accuracy") if v in found else "–" for v in names]
            sizes = ", ".join(str(found.get(v, {"n": 0})["n"]) for v in ("no_name", "original"))
            rows.append([*_settings(run), label, *cells, sizes])
    header = [
        "Shortcut",
        "Frequency",
        "Purity",
        "Seed",
        "Class",
        *(name[0].upper() + name[1:] for name in names.values()),
        "n",
    ]
    yield Table(
        "table_5",
        "appendix",
        "Table 5",
        "Test accuracy by class and variant. n counts the reviews without a place for a cue, "
        "then the rest.",
        header,
        rows,
    )
