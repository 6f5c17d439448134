"""What a workflow script is given. It sees these inputs and settings, and no others."""

import json
import runpy
import sys
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace, TracebackType

from shortcut_lens.errors import InputError, is_disk_full
from shortcut_lens.startup import skip_full_collections


@dataclass(frozen=True)
class Job:
    input: SimpleNamespace
    """A path, or a list of paths, by role."""
    output: SimpleNamespace
    params: SimpleNamespace
    wildcards: SimpleNamespace
    resources: SimpleNamespace
    """Not part of the key: nothing that the job writes may depend on these."""
    scratch: Path
    """A folder that outlives a killed attempt, for as long as the job's key stays the same."""


def launch(script: str) -> None:
    skip_full_collections()
    runpy.run_path(str(Path(sys.argv[0], f"{script}.py")), run_name="__main__")


def start_job() -> Job:
    """Read the job that the workflow laid out, and shorten errors that are meant for users."""
    sys.excepthook = _report
    job = json.loads(Path(sys.argv[1]).read_bytes())
    inputs = {
        role: list(map(Path, paths)) if isinstance(paths, list) else Path(paths)
        for role, paths in job["inputs"].items()
    }
    return Job(
        SimpleNamespace(**inputs),
        SimpleNamespace(**{role: Path(path) for role, path in job["outputs"].items()}),
        SimpleNamespace(**job["settings"]),
        SimpleNamespace(**job["wildcards"]),
        SimpleNamespace(**job["resources"]),
        Path(job["scratch"]),
    )


def _report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    if isinstance(error, InputError):
        print(f"error: {error}", file=sys.stderr)
    elif is_disk_full(error):
        print(f"error: the disk is full ({error}). Free some space and run again.", file=sys.stderr)
    else:
        sys.__excepthook__(kind, error, trace)
