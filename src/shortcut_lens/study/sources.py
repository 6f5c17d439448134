"""Models and datasets as the configuration names them: a folder, `name` or `name@revision`."""

import re
from functools import cache
from pathlib import Path
from typing import Literal

from shortcut_lens.errors import InputError

WITNESS = {"model": "config.json", "dataset": "README.md"}


def local_path(source: str) -> Path | None:
    path = Path(source).expanduser()
    return path if path.exists() else None


def short_name(source: str) -> str:
    """A name for folders and figures."""
    name, _, revision = source.partition("@")
    return re.sub(r"[^\w.-]", "-", "-".join(filter(None, [Path(name).name, revision[:7]])))


@cache
def pin(source: str, kind: Literal["model", "dataset"]) -> dict[str, str] | None:
    """The hub name and commit, or None for a local path, which is an input instead.

    A branch or tag is looked up, so a model that has moved on is not served from the cache.
    Offline, the answer is the commit that was last downloaded.
    """
    if local_path(source):
        return None
    name, _, revision = source.partition("@")
    if not re.fullmatch(r"[0-9a-f]{40}", revision):
        from huggingface_hub import hf_hub_download

        try:
            path = hf_hub_download(name, WITNESS[kind], repo_type=kind, revision=revision or None)
        except (OSError, ValueError) as error:
            raise InputError(
                f"{source} is neither a path here nor a {kind} that the Hugging Face hub gives us "
                f"({type(error).__name__}). Check the name and the network."
            ) from error
        revision = Path(path).parent.name
    return {"name": name, "revision": revision}
