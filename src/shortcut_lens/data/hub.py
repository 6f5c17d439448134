"""Datasets from the Hugging Face hub, or from a folder laid out as one."""

import tempfile
from typing import Any

from shortcut_lens.errors import InputError


def load_splits(name: str, revision: str | None = None, subset: str | None = None) -> Any:
    import datasets

    # Otherwise it reports each load, of a local folder too, to a web counter.
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    try:
        # Its own cache goes by file times, and would serve an edited folder's old rows.
        with tempfile.TemporaryDirectory() as unshared:
            return datasets.load_dataset(
                name, subset, revision=revision, cache_dir=unshared, keep_in_memory=True
            )
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"Cannot load the dataset {name}: {str(error).splitlines()[0]} "
            "Check the name and the network."
        ) from error
