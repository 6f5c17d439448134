"""shortcut-lens train: fit a classifier to a file."""

import argparse
from typing import Any

from shortcut_lens.cli import options as shared
from shortcut_lens.training.settings import FIT_DEFAULTS, TrainingSettings

BASE = "distilbert/distilbert-base-uncased"


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "train",
        help="fit a classifier to a file",
        description="Fine-tune a sequence classifier, keeping a tenth of the texts out to test it.",
    )
    shared.add_data(parser)
    shared.add_out(parser)
    parser.add_argument("--model", default=BASE, help=f"the pretrained model; default: {BASE}")
    parser.add_argument("--seed", type=int, default=0)
    shared.add_settings(
        parser, TrainingSettings(**FIT_DEFAULTS), "epochs", "batch_size", "learning_rate"
    )
    parser.set_defaults(execute=execute)


def execute(options: argparse.Namespace) -> int:
    from shortcut_lens.api import train
    from shortcut_lens.report.wording import estimate

    accuracy = train(
        shared.read_data(options),
        options.model,
        options.out,
        seed=options.seed,
        overwrite=options.overwrite,
        **shared.read_settings(options),
    )
    print(f"held-out accuracy: {estimate(accuracy.columns('value'), 'value')}, n={accuracy.n}")
    print(f"Model: {options.out}")
    return 0
