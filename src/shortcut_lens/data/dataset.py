"""Labelled texts from a user's table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from shortcut_lens.data.edits import PAIR
from shortcut_lens.data.files import read_tables
from shortcut_lens.errors import InputError

TEXT_NAMES = (
    "text",
    "review",
    "sentence",
    "comment",
    "content",
    "tweet",
    "message",
    "body",
    "review_text",
    "comment_text",
)
PAIR_NAMES = [
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
    ("text1", "text2"),
    ("text_a", "text_b"),
    ("question1", "question2"),
    ("question", "sentence"),
]
LABEL_NAMES = ("label", "labels", "gold_label", "sentiment", "class", "category", "target", "y")
MAX_CLASSES = 200
MAX_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Dataset:
    texts: list[str]
    """A pair's two texts are joined by `PAIR`."""
    labels: list[str]
    text_columns: tuple[str, ...]
    label_column: str
    skipped: int
    """Rows that had something in them, but no text or no label."""

    def summary(self) -> dict[str, Any]:
        head = zip(self.texts[:5], self.labels, strict=False)
        return {
            "rows": len(self.texts),
            "skipped": self.skipped,
            "text_columns": list(self.text_columns),
            "label_column": self.label_column,
            "labels": dict(sorted(Counter(self.labels).items())),
            "head": [{"text": text.replace(PAIR, "\n"), "label": label} for text, label in head],
        }


def read_dataset(
    source: str | Path | pl.DataFrame,
    text: Sequence[str] | str | None = None,
    label: str | None = None,
    split: str | None = None,
    encoding: str = "utf-8",
) -> Dataset:
    """Columns not given are found by their usual names, if that is unambiguous.

    So is a workbook's sheet or a dataset's split, if only one has such columns.
    """
    tables = {"": source} if isinstance(source, pl.DataFrame) else read_tables(source, encoding)
    usable, problems = [], []
    for table in [table for name, table in tables.items() if split in (None, name)]:
        try:
            usable.append(_from_table(table, text, label))
        except InputError as problem:
            problems.append(problem)
    if len(usable) == 1:
        return usable[0]
    if len(problems) == 1 and not usable:
        raise problems[0]
    raise InputError(
        f"--split must name one of the sheets or splits, which are: {', '.join(tables) or 'none'}."
    )


def _from_table(
    table: pl.DataFrame, text: Sequence[str] | str | None, label: str | None
) -> Dataset:
    given = (text,) if isinstance(text, str) else tuple(text or ())
    if len(given) > 2:
        raise InputError("--text takes one column, or two for a pair.")
    singles = [(name,) for name in TEXT_NAMES]
    text_columns = (
        _find(table, "--text", [given]) if given else _find(table, "--text", PAIR_NAMES, singles)
    )
    (label_column,) = _find(
        table, "--label", [(label,)] if label else [(name,) for name in LABEL_NAMES]
    )
    if label_column in text_columns:
        raise InputError(f"The column {label_column} cannot be both the text and the label.")

    cells = pl.DataFrame([_as_text(table[name]) for name in (*text_columns, label_column)])
    spaces = pl.col(pl.String).str.strip_chars().replace("", None)
    blank = table.with_columns(spaces).select(pl.all_horizontal(pl.all().is_null())).to_series()
    kept = cells.filter(pl.all_horizontal(pl.all() != ""))
    if not kept.height:
        raise InputError("No row has both a text and a label.")
    texts = kept.select(pl.concat_str(text_columns, separator=PAIR)).to_series().to_list()
    if (longest := max(map(len, texts))) >= MAX_CHARACTERS:
        raise InputError(f"A text has {longest:,} characters; the limit is {MAX_CHARACTERS:,}.")
    labels = kept[label_column].str.normalize("NFKC").to_list()
    _check_labels(label_column, set(labels))
    skipped = table.height - int(blank.sum()) - kept.height
    return Dataset(
        texts, labels, tuple(name.strip() for name in text_columns), label_column.strip(), skipped
    )


def _plain(name: str) -> str:
    return "_".join(name.casefold().split())


def _find(table: pl.DataFrame, option: str, *tiers: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """The one set of columns that fits, from the first tier of names in which any does."""
    spellings: dict[str, list[str]] = {}
    for column in table.columns:
        spellings.setdefault(_plain(column).partition("_duplicated_")[0], []).append(column)
    fitting = (
        [names for names in tier if all(_plain(name) in spellings for name in names)]
        for tier in tiers
    )
    found = next(filter(None, fitting), [])
    if len(found) == 1 and all(len(spellings[_plain(name)]) == 1 for name in found[0]):
        return tuple(spellings[_plain(name)][0] for name in found[0])
    problem = "Several columns could be" if found else "Found no column for"
    if not found and len(tiers[0]) == 1:
        problem = f"Found no column {' and '.join(map(repr, tiers[0][0]))} for"
    raise InputError(
        f"{problem} the {option.lstrip('-')}. The first row, with no title above it, names "
        "the columns: "
        f"{', '.join(repr(name[:40]) for name in table.columns[:30])}. Choose with {option}."
    )


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        raise InputError(f"The column {column.name} must hold one text or number a row.")
    # A column of whole numbers with a gap in it is often stored as floats.
    if column.dtype.is_float() and ((column := column.fill_nan(None)) == column.round()).all():
        column = column.cast(pl.Int64, strict=False)
    text = column.cast(pl.String).fill_null("").str.replace_all(PAIR, " ", literal=True)
    return text.str.replace_all(r"\r\n?", "\n").str.strip_chars().str.normalize("NFC")


def _check_labels(column: str, labels: set[str]) -> None:
    if len(labels) > MAX_CLASSES:
        raise InputError(
            f"The column {column} has {len(labels)} different values; the limit is {MAX_CLASSES} "
            "classes. Choose the label with --label."
        )
    if column.strip() in labels:
        raise InputError(f"The header is repeated among the rows: {column!r} appears as a label.")
    spellings: dict[str, str] = {}
    for label in sorted(labels):
        if (other := spellings.setdefault(label.casefold().rstrip(".,;"), label)) != label:
            raise InputError(
                f"The labels {other!r} and {label!r} differ only in case or punctuation. Use "
                "one spelling."
            )
