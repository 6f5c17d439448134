"""Both made-up words appear, and the first sets the label."""

import random
from typing import TYPE_CHECKING

from shortcut_lens.data.edits import Edit
from shortcut_lens.data.synthetic import SyntheticShortcut, insert

if TYPE_CHECKING:
    from shortcut_lens.data.templates import Template


class Kind(SyntheticShortcut):
    def cue(self, label: int) -> str:
        return f"{self.words()[label]} before {self.words()[1 - label]}"

    def plant(self, window: "Template", label: int, rng: random.Random) -> list[Edit]:
        return insert(window.text, [self.words()[label], self.words()[1 - label]], rng)

    def distract(self, window: "Template", rng: random.Random) -> list[Edit]:
        return self.lone_word(window.text, rng)
