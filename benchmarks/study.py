"""The demo through the workflow, from an empty cache: each rule's time, start-up included."""

import json
import os
import sys
from pathlib import Path

from commands import new_path
from harness import run_command, timed


def rule_timings():
    (folder := new_path()).mkdir()
    variables = {
        name: value for name, value in os.environ.items() if name != "SNAKEMAKE_OUTPUT_CACHE"
    }
    command = Path(sys.executable).with_name("shortcut-lens"), "run", "--profile", "demo"
    for feature in ("whole study", "nothing to do"):
        _, seconds, megabytes = timed(
            lambda: run_command(*command, cwd=folder, env=variables), True
        )
        yield _row(feature, seconds) | {"megabytes": round(megabytes)}
    records = [
        json.loads(p.read_text())
        for p in (folder / ".snakemake/metadata").rglob("*")
        if p.is_file()
    ]
    jobs = {(one["rule"], *one["log"]): one["endtime"] - one["starttime"] for one in records}
    for rule in sorted({rule for rule, _ in jobs}):
        yield _row(rule, sum(seconds for (own, _), seconds in jobs.items() if own == rule))


def _row(feature, seconds):
    return {
        "feature": feature,
        "interface": "workflow",
        "size": "demo",
        "peer": None,
        "seconds": seconds,
    }
