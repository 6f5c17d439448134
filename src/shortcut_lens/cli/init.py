"""shortcut-lens init: editable copies of the configuration and of the cluster profile."""

import argparse
import shutil
from pathlib import Path
from typing import Any

from shortcut_lens.cli.run import WORKFLOW

COPIES = {"study.yaml": "workflow_config.yaml", "slurm/config.yaml": "profiles/slurm/config.yaml"}


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "init",
        help="write a study's configuration here, to edit",
        description=f"Write {' and '.join(COPIES)} here. Those that exist are kept.",
    )
    parser.set_defaults(execute=execute)


def execute(options: argparse.Namespace) -> int:
    for name, source in COPIES.items():
        if Path(name).exists():
            print(f"Kept {name}, which was there.")
        else:
            Path(name).parent.mkdir(exist_ok=True)
            print(f"Wrote {shutil.copyfile(WORKFLOW / source, name)}.")
    print("Edit them, then: shortcut-lens run --profile slurm --configfile study.yaml")
    return 0
