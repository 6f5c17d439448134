"""Write into a user's folder without losing anything that is there."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shortcut_lens.errors import InputError


def check_free(out: str | Path, overwrite: bool, model: object = None) -> None:
    """Call before the work, so that a refusal comes at once."""
    folder = Path(out).expanduser().resolve()
    if isinstance(model, str | Path) and Path(model).expanduser().resolve() == folder:
        raise InputError(f"--out: {out} is the model's own folder, which is never written to.")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out: {out} is a file.")
    if folder.exists() and any(folder.iterdir()) and not overwrite:
        raise InputError(f"--out: {out} is not empty. Choose another folder, or add --overwrite.")


@contextmanager
def writing_to(out: str | Path) -> Iterator[Path]:
    """A scratch folder whose files move to `out` once all are written. Other files there stay."""
    folder = Path(out).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".unfinished-") as scratch:
        yield Path(scratch)
        for path in Path(scratch).iterdir():
            path.replace(folder / path.name)
