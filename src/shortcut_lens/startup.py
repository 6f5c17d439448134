"""Shorten the start and the end of a process that is ours: a command or a job."""

import atexit
import gc


def skip_full_collections() -> None:
    """Walking the million objects that PyTorch and transformers define takes over a second."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 1000)
    atexit.register(gc.freeze)
