"""Conda environments for jobs whose libraries cannot live beside the others."""

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

from shortcut_lens.cache.digests import Digests
from shortcut_lens.cache.store import Store, delete
from shortcut_lens.errors import InputError


def environment_python(store: Store, definition: Path) -> Path:
    folder = store.root / "environments" / str(Digests().of(definition))[:16]
    return folder.absolute() / "bin" / "python"


def build_environment(store: Store, definition: Path) -> None:
    """Create the environment, unless an earlier call finished doing so."""
    prefix = environment_python(store, definition).parents[1]
    if (prefix / "finished").exists():
        return
    # Another study may be building it too.
    with (store.folder("environments") / f"{prefix.name}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "finished").exists():
            _create(prefix, definition)
            (prefix / "finished").touch()


def _create(prefix: Path, definition: Path) -> None:
    program = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    if program is None:
        raise InputError(
            f"Building {definition} needs micromamba, mamba or conda on the PATH. Install one, "
            "or find names without it: --config 'names={pipeline: rules}'"
        )
    print(f"Building the environment {definition}; this takes a few minutes.", file=sys.stderr)
    delete(prefix)
    command = [
        program,
        "env",
        "create",
        "--yes",
        "--quiet",
        "--prefix",
        prefix,
        "--file",
        definition,
    ]
    if subprocess.run(list(map(str, command)), check=False).returncode:
        raise InputError(f"Could not build {definition}; the messages above say why.")
