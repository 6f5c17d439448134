"""A user's own task, from a table with the columns `prompt`, `corrupted`, `answer` and `wrong`."""

from pathlib import Path

import polars as pl
import torch

from shortcut_lens.circuits.edges.stack import Stack
from shortcut_lens.circuits.edges.task import Task, logit_difference
from shortcut_lens.circuits.tasks.words import Encode
from shortcut_lens.data.columns import as_text, find
from shortcut_lens.data.files import read_one_table
from shortcut_lens.data.order import digest
from shortcut_lens.errors import InputError

COLUMNS = ("prompt", "corrupted", "answer", "wrong")
Row = tuple[str, ...]


def read_prompts(source: str | Path | pl.DataFrame) -> list[Row]:
    """Distinct rows, in an order that does not depend on the file's."""

    def convert(table: pl.DataFrame) -> list[Row]:
        cells = pl.DataFrame([as_text(table[name]) for name in find(table, "task", [COLUMNS])])
        rows = sorted({row for row in cells.rows() if any(row)}, key=lambda r: digest(repr(r)))
        if len(rows) < 4 or not all(map(all, rows)):
            raise InputError(f"A task needs at least 4 rows, each with {', '.join(COLUMNS)}.")
        return rows

    return read_one_table(source, None, "utf-8", convert)


def task(model: Stack, encode: Encode, rows: list[Row], max_tokens: int) -> Task:
    """The score is the logit of `answer` minus that of `wrong`, each a word after the prompt."""
    prompts, corrupted, answers = [], [], []
    for text, twin, *words in rows:
        prompts.append(encode(text))
        corrupted.append(encode(twin))
        if not len(prompts[-1]) == len(corrupted[-1]) <= max_tokens:
            raise InputError(
                f"The prompt {text[:60]!r} has {len(prompts[-1])} tokens and its corrupted twin "
                f"{len(corrupted[-1])}. They must have as many, and at most {max_tokens}."
            )
        tokens = [encode(f" {word}") for word in words]
        if max(map(len, tokens)) > 1:
            raise InputError(f"{words[0]!r} and {words[1]!r} must each be one token after a space.")
        answers.append([token for (token,) in tokens])
    return Task(model, prompts, corrupted, logit_difference(model, torch.tensor(answers)))
