"""The parts of a study that can be run and reported on their own."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from shortcut_lens.report import circuit_tests, robustness
from shortcut_lens.report.canvas import Drawn
from shortcut_lens.report.results import Results, Tables
from shortcut_lens.report.tables import Table, make_tables


@dataclass(frozen=True)
class Part:
    title: str
    findings: Callable[[Tables], Iterable[tuple[str, str]]]
    figures: Callable[[Tables], Iterable[Drawn]]
    tables: Callable[[Tables], Iterable[Table]]


PARTS = {
    "circuits": Part(
        "Is the circuit the mechanism?",
        circuit_tests.findings,
        circuit_tests.figures,
        circuit_tests.tables,
    ),
    "robustness": Part(
        "Training that resists a shortcut",
        robustness.findings,
        robustness.figures,
        robustness.tables,
    ),
}


def every_table(results: Results) -> list[Table]:
    of_parts = (table for part in PARTS.values() for table in part.tables(results.tables))
    return [*make_tables(results), *of_parts]
