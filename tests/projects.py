"""A copy of the project to edit and run, which tells which jobs really ran."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import yaml

ROOT = Path(__file__).parents[1]
PARTS = [
    "Snakefile",
    "workflow_config.yaml",
    "rules",
    "scripts",
    "src",
    "envs",
    "profiles",
    "slurm",
]
TINY = {
    "study": "tiny",
    "model": "model",
    "save_every_seconds": 0,
    "reviews": {"source": "reviews", "train_size": 64, "validation_size": 24, "test_size": 40},
    "names": {"pipeline": "rules", "shards": 1},
    "grid": [{"shortcuts": ["freeman-sandler"], "frequencies": [0.1]}],
    "prompt": {"template": "{text} LABEL:"},
    "training": {"epochs": 2, "batch_size": 16, "learning_rate": 0.003},
    "patching": {"pairs": 4, "via_pairs": 2, "faithfulness_pairs": 4, "label_heads": 2},
    "robustness": {"run": []},
    "circuits": {"run": []},
    "repair": {"steps": 2},
    "ablation": {"random_draws": 2},
    "attribution": {"methods": ["hta"], "pairs": 6, "plain_reviews": 4, "hta": {"tau": 0}},
}
RUN = "freeman-sandler_f0.1_p1.0_s0"


@dataclass
class Outcome:
    code: int
    output: str

    @property
    def computed(self):
        """Each script's count of jobs that ran to the end, as opposed to coming from the cache."""
        return Counter(re.findall(r"^Computed (\w+):", self.output, re.MULTILINE))

    @property
    def planned(self):
        return set(re.findall(r"^(?:local)?rule (\w+):", self.output, re.MULTILINE)) - {"all"}


@dataclass
class Project:
    folder: Path
    options: tuple = ()

    @classmethod
    def create(cls, folder, options=(), parts=PARTS):
        folder.mkdir(parents=True)
        subprocess.run(["cp", "-a", *parts, folder], cwd=ROOT, check=True)
        return cls(folder, options)

    def copy_to(self, folder):
        return Project(shutil.copytree(self.folder, folder, symlinks=True), self.options)

    def __truediv__(self, path):
        return self.folder / path

    def command(self, *arguments):
        return [sys.executable, "-m", "snakemake", *arguments, *self.options]

    def start(self, *arguments, before=(), **variables):
        environment = {k: v for k, v in os.environ.items() if k != "SNAKEMAKE_OUTPUT_CACHE"}
        environment |= {"SHORTCUT_LENS_DEVICE": "cpu", "HF_HUB_OFFLINE": "1"}
        environment |= {"HF_HOME": str(self.folder.parent / "hub")}
        return subprocess.Popen(
            [*map(str, before), *self.command(*arguments)],
            cwd=self.folder,
            env=environment | {name: str(value) for name, value in variables.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, *arguments, succeeds=True, **options):
        return finish(self.start(*arguments, **options), succeeds)

    def edit(self, path, old, new):
        text = (self / path).read_text()
        assert old in text
        (self / path).write_text(text.replace(old, new))

    def configure(self, **changes):
        merged = {
            key: TINY[key] | value if isinstance(TINY.get(key), dict) else value
            for key, value in changes.items()
        }
        (self / "tiny.yaml").write_text(yaml.safe_dump(TINY | merged))

    def entry_of(self, receipt):
        key = yaml.safe_load((self / receipt).read_text())["key"]
        return self / ".cache/shortcut-lens/entries" / key


def finish(process, succeeds=True):
    output, _ = process.communicate(timeout=800)
    assert (process.returncode == 0) == succeeds, output
    return Outcome(process.returncode, output)


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.005)


def overwrite(path, content):
    path.chmod(0o600)
    path.write_bytes(content)


def check_tables_page(folder):
    page = (ROOT / "docs/tables.md").read_text()
    for path in folder.iterdir():
        listed = re.search(rf"^\| `{path.stem}` \|(.*)", page, re.MULTILINE)[1]
        columns = [
            c for c in pl.read_parquet_schema(path) if not re.search(r"(^|_)(ci_low|ci_high|n)$", c)
        ]
        assert columns in ([], re.findall(r"`(\w+)`", listed)), path.stem
