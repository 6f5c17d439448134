"""SHA-256 digests of files and folders."""

import contextlib
import hashlib
import json
import os
import time
from pathlib import Path
from typing import Any

IGNORED = frozenset([".snakemake_timestamp", ".git", ".cache"])
SETTLED_NS = 2_000_000_000
"""Some file systems keep times to the second, so a fresh file can change without its times."""


def digest_json(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def files_in(folder: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if name not in IGNORED]
        found += [Path(parent, name) for name in names if name not in IGNORED]
    return sorted(found)


class Digests:
    """Digests by content. With a `memo` file, a file is read again only if it may have changed.

    That is judged by its change time, which no program can set, with its size and inode.
    """

    def __init__(self, memo: Path | None = None) -> None:
        self.memo = memo
        self.known: dict[str, list[Any]] = {}
        with contextlib.suppress(OSError, ValueError):
            self.known = json.loads(memo.read_bytes()) if memo else {}

    def of(self, path: Path) -> str | None:
        """None for a path that does not exist."""
        try:
            if path.is_dir():
                files = {str(file.relative_to(path)): self._file(file) for file in files_in(path)}
                return digest_json(files)
            return self._file(path)
        except FileNotFoundError:
            return None

    def _file(self, path: Path) -> str:
        status = path.stat()
        signature = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
        *known, digest = self.known.get(str(path), [""])
        if known != signature:
            settled = time.time_ns() - status.st_ctime_ns > SETTLED_NS
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            if settled:
                self.known[str(path)] = [*signature, digest]
        return digest

    def save(self) -> None:
        """The memo only saves time, so failing to write it is no error."""
        if self.memo:
            with contextlib.suppress(OSError):
                unfinished = self.memo.with_suffix(f".{os.getpid()}")
                unfinished.write_text(json.dumps(self.known))
                unfinished.replace(self.memo)
