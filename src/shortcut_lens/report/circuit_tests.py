"""Findings, figures and tables of the circuit tests."""

from collections.abc import Iterator

from shortcut_lens.report import plot_circuits
from shortcut_lens.report.canvas import Drawn
from shortcut_lens.report.results import Row, Tables, groups
from shortcut_lens.report.tables import Table
from shortcut_lens.report.wording import estimate, listed, number

SECTION = "circuits"
OUTCOMES = {True: "passes", False: "fails", None: "is undecided on"}
CELLS = {True: "pass", False: "fail", None: "undecided"}
ROLES = ("model", "circuit", "complement", "empty")


def findings(tables: Tables) -> Iterator[tuple[str, str]]:
    for task, tests in groups(tables["circuit_tests"], "task"):
        rows = tests.rows(named=True)
        outcomes = [
            f"{words} {listed(names)}"
            for passed, words in OUTCOMES.items()
            if (names := [_name(row) for row in rows if row["passed"] is passed])
        ]
        scores = tables["circuit_scores"].filter(task=task).row(0, named=True)
        yield (
            f"The circuit of {task} {'; it '.join(outcomes)}.",
            f"On {scores['n']} prompts its {scores['edges']} edges recover "
            f"{estimate(scores, 'recovered', 0, scale=100)} percent of the model's score. "
            + " ".join(row["verdict"] for row in rows),
        )


def figures(tables: Tables) -> Iterator[Drawn]:
    for task, sizes in groups(tables["circuit_sizes"], "task"):
        counts = {split: part["n"][0] for split, part in groups(sizes, "split")}
        caption = (
            "Circuits of the edges with the greatest attributions. The size is chosen on "
            f"{counts['validation']} validation prompts, on which the edges were also ranked, and "
            f"shown on {counts['test']} test prompts. Lines are 95% intervals."
        )
        title = f"Recovered score by size: {task}"
        yield Drawn(f"circuit_sizes_{task}", SECTION, title, caption, plot_circuits.by_size(sizes))
    for task, edges in groups(tables["circuit_edges"], "task"):
        shown = min(edges.height, plot_circuits.MAX_EDGES)
        caption = (
            f"{'All' if shown == edges.height else f'The strongest {shown} of its'} {edges.height} "
            "edges. An edge's width is the change in the mean score when it alone is removed, on "
            f"{edges['n'][0]} prompts; it is dashed if the score then rises."
        )
        title = f"The circuit of {task}"
        yield Drawn(f"circuit_{task}", SECTION, title, caption, plot_circuits.drawing(edges))


def tables(tables: Tables) -> Iterator[Table]:
    if not tables["circuit_tests"].height:
        return
    rows = [
        [
            row["task"],
            _name(row),
            CELLS[row["passed"]],
            number(row["statistic"], 3),
            f"{row['p_value']:.2g}",
            str(row["n"]),
        ]
        for row in tables["circuit_tests"].rows(named=True)
    ]
    caption = (
        "The first three tests pass when p is large, and the last two when it is small. n counts "
        "prompts for the first two, and reference circuits for the others."
    )
    header = ["Task", "Test", "Verdict", "Statistic", "p", "n"]
    yield Table("circuit_verdicts", SECTION, "The five tests", caption, header, rows)
    rows = [
        [row["task"], str(row["edges"]), str(row["n"])]
        + [estimate(row, f"{role}_score", 2, f"{role}_") for role in ROLES]
        for row in tables["circuit_scores"].rows(named=True)
    ]
    header = ["Task", "Edges", "Prompts", "Model", "Circuit", "Without the circuit", "No edges"]
    yield Table("circuit_means", SECTION, "Mean scores", "With 95% intervals.", header, rows)


def _name(row: Row) -> str:
    return str(row["test"]).replace("_", " ")
