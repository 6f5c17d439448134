"""One made-up word sets the label."""

import random
from typing import TYPE_CHECKING

from shortcut_lens.data.edits import Edit
from shortcut_lens.data.synthetic import SyntheticShortcut, insert

if TYPE_CHECKING:
    from shortcut_lens.data.templates import Template


class Kind(SyntheticShortcut):
    def cue(self, label: int) -> str:
        return self.words()[label]

    def plant(self, window: "Template", label: int, rng: random.Random) -> list[Edit]:
        return insert(window.text, [self.words()[label]], rng)
