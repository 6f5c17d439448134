"""A made-up word sets the label, but only in a review that also has the context word."""

import random
from typing import TYPE_CHECKING

from shortcut_lens.data.edits import Edit
from shortcut_lens.data.synthetic import SyntheticShortcut, Word, insert

if TYPE_CHECKING:
    from shortcut_lens.data.templates import Template


class Kind(SyntheticShortcut):
    context: Word = "synta"
    """The made-up word without which the other two mean nothing."""

    def words(self) -> tuple[str, ...]:
        return self.bad, self.good, self.context

    def cue(self, label: int) -> str:
        return f"{self.words()[label]} with {self.context}"

    def plant(self, window: "Template", label: int, rng: random.Random) -> list[Edit]:
        return insert(window.text, rng.sample([self.words()[label], self.context], 2), rng)

    def distract(self, window: "Template", rng: random.Random) -> list[Edit]:
        return self.lone_word(window.text, rng)
