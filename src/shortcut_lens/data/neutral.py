"""Names and words that go with no label, for controls."""

import json
from functools import cache
from pathlib import Path
from typing import Literal

SYLLABLES = ("ba", "do", "fen", "gu", "ki", "lor", "mu", "pax", "ru", "ti", "vo", "zan")


@cache
def common_names(which: Literal["male", "female", "last"]) -> list[str]:
    """Common US names, and some rarer ones that tokenizers split into more pieces."""
    lists = json.loads(Path(__file__).with_name("common_names.json").read_text(encoding="utf-8"))
    return lists[which].split()


@cache
def made_up_words() -> list[str]:
    return [a + b + c for a in SYLLABLES for b in SYLLABLES for c in ("", "a", "ko")]
