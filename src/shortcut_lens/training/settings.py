"""Settings of the training loop. The defaults are the paper's."""

from typing import Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from shortcut_lens.settings import Settings


class TrainingSettings(Settings):
    """Fine-tuning with AdamW, a linear warm-up and a linear decay."""

    epochs: PositiveInt = 3
    """Passes over the training texts."""
    batch_size: PositiveInt = 64
    """Texts an update. They go through in packs, so memory does not grow with it."""
    learning_rate: PositiveFloat = 5e-5
    """The peak learning rate."""
    warmup: float = Field(default=0.0, ge=0, lt=1)
    """The share of updates over which the rate rises to its peak."""
    weight_decay: float = Field(default=0.01, ge=0)
    """AdamW's weight decay."""
    clip: PositiveFloat = 1.0
    """The largest norm that an update's gradient may have."""
    loss: Literal["vocabulary", "labels"] = "vocabulary"
    """Cross-entropy over the whole vocabulary, or over the label tokens alone."""
    freeze_embeddings: bool = False
    """Leave the token embeddings and the unembedding as they are, which is faster."""


FIT_DEFAULTS: dict[str, Any] = {"epochs": 2, "batch_size": 16, "warmup": 0.1}
"""What `shortcut-lens train` changes, since a user's file is usually far smaller than IMDB."""
