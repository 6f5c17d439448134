"""Settings of a repair."""

from pydantic import PositiveFloat, PositiveInt

from shortcut_lens.settings import Settings


class RepairSettings(Settings):
    """The edit to its tokens' embeddings that removes a cue's effect."""

    steps: PositiveInt = 40
    """Updates of the edit."""
    batch_size: PositiveInt = 12
    """Texts with a cue in each update."""
    pairs: PositiveInt = 240
    """The most pairs of texts, with a cue and without, that the edit is fitted on."""
    rate: PositiveFloat = 0.2
    """Adam's first step, as a share of the embeddings' size."""
