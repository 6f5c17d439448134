"""Entries by key: written atomically, copied out rather than linked, and checked before use."""

import contextlib
import errno
import json
import os
import shutil
import stat
import tempfile
import time
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shortcut_lens.cache.digests import Digests, digest_json, files_in

LOCATION_VARIABLE = "SNAKEMAKE_OUTPUT_CACHE"
DEFAULT_LOCATION = ".cache"
RECORD = "record.json"
ABANDONED_AFTER_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Record:
    """What a job was, and the digest of each of its outputs by role."""

    job: dict[str, Any]
    outputs: dict[str, str | None]

    @property
    def key(self) -> str:
        return digest_json(self.job)

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        content = {"key": self.key, "job": self.job, "outputs": self.outputs}
        path.write_text(json.dumps(content, indent=1, sort_keys=True))

    @staticmethod
    def read(path: Path) -> "Record | None":
        """None if it is missing or damaged."""
        try:
            content = json.loads(path.read_bytes())
            return Record(dict(content["job"]), dict(content["outputs"]))
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def matches(self, paths: Mapping[str, Path], digests: Digests) -> bool:
        return self.outputs == {role: digests.of(path) for role, path in paths.items()}


@dataclass(frozen=True)
class Entry:
    key: str
    folder: Path

    def record(self) -> Record | None:
        record = Record.read(self.folder / RECORD)
        return record if record and record.key == self.key else None

    def intact(self) -> bool:
        record = self.record()
        if record is None or set(record.outputs) != set(record.job["outputs"]):
            return False
        return record.matches({role: self.folder / role for role in record.outputs}, Digests())

    def size(self) -> int:
        return sum(path.stat().st_size for path in files_in(self.folder))

    def last_used(self) -> float:
        return self.folder.stat().st_mtime


class Store:
    """Entries are private, unless the location is a group's: set-group-ID and group-writable."""

    def __init__(self, location: Path | None = None) -> None:
        self.location = (
            location or Path(os.environ.get(LOCATION_VARIABLE) or DEFAULT_LOCATION).expanduser()
        )
        self.root = self.location / "shortcut-lens"

    def entry(self, key: str) -> Entry:
        return Entry(key, self.root / "entries" / key)

    def entries(self) -> list[Entry]:
        return [self.entry(folder.name) for folder in sorted(self.root.glob("entries/*"))]

    def publish(self, record: Record, outputs: Mapping[str, Path]) -> None:
        """Copy the outputs in, in place of any entry with this key."""
        entry = self.entry(record.key)
        self.folder("entries")
        with self._workspace() as workspace:
            new = workspace / "new"
            record.write(new / RECORD)
            for role, path in outputs.items():
                copy(path, new / role)
            for path in [new, *new.rglob("*")]:
                path.chmod(self._mode(path.is_dir()))
            self.remove(entry)
            try:
                new.rename(entry.folder)
            except OSError as error:
                # Another study has just published the same job.
                if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                    raise

    def restore(self, key: str, outputs: Mapping[str, Path]) -> Record | None:
        """Copy an entry out and check the copy. None, with nothing left behind, if it is bad."""
        entry = self.entry(key)
        if record := entry.record():
            with contextlib.suppress(FileNotFoundError):
                for role, path in outputs.items():
                    copy(entry.folder / role, path)
            if record.matches(outputs, Digests()):
                with contextlib.suppress(OSError):
                    os.utime(entry.folder)
                return record
        for path in outputs.values():
            delete(path)
        return None

    def remove(self, entry: Entry) -> None:
        """Renamed away first, so that no reader finds half an entry. It needs no free space."""
        removed = self.folder("unfinished") / uuid.uuid4().hex
        with contextlib.suppress(FileNotFoundError):
            entry.folder.rename(removed)
        delete(removed)

    def abandoned(self) -> list[Path]:
        """What killed writers left behind."""
        limit = time.time() - ABANDONED_AFTER_SECONDS
        return [path for path in self.root.glob("unfinished/*") if path.stat().st_mtime < limit]

    def folder(self, name: str) -> Path:
        """A folder of the store, made if need be."""
        self.location.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path in (self.root, self.root / name):
            with contextlib.suppress(FileExistsError):
                path.mkdir(mode=0o700)
                path.chmod(self._mode(is_folder=True))
        return self.root / name

    @contextlib.contextmanager
    def _workspace(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.folder("unfinished")) as name:
            Path(name).chmod(self._mode(is_folder=True))
            yield Path(name)

    def _mode(self, is_folder: bool) -> int:
        group = stat.S_ISGID | stat.S_IWGRP
        if self.location.stat().st_mode & group == group:
            return 0o2770 if is_folder else 0o440
        return 0o700 if is_folder else 0o400


def copy(source: Path, target: Path) -> None:
    """Contents only, so the copy gets the permissions that a new file would."""
    delete(target)
    if source.is_dir():
        target.mkdir(parents=True)
    for file in files_in(source) if source.is_dir() else [source]:
        copied = target / file.relative_to(source)
        copied.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copied)


def delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
