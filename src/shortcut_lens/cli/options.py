"""Options that several commands share."""

import argparse
from typing import TYPE_CHECKING, Any

from shortcut_lens.settings import Settings

if TYPE_CHECKING:
    from shortcut_lens.data.dataset import Dataset


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        metavar="DATA",
        help="a CSV, TSV, JSON Lines, Parquet or xlsx file, or a hub dataset",
    )
    parser.add_argument(
        "--text",
        action="append",
        metavar="COLUMN",
        help="the text column; give it twice for a pair",
    )
    parser.add_argument("--label", metavar="COLUMN", help="the label column")
    parser.add_argument("--split", help="a dataset's split, or a workbook's sheet")
    parser.add_argument("--encoding", default="utf-8", help="of a text file; default: utf-8")


def read_data(options: argparse.Namespace) -> "Dataset":
    from shortcut_lens.data.dataset import read_dataset

    return read_dataset(options.data, options.text, options.label, options.split, options.encoding)


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", required=True, help="a checkpoint's folder, or a hub name")


def add_out(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="DIR", help="a new or empty folder")
    parser.add_argument(
        "--overwrite", action="store_true", help="replace files of the same names there"
    )


def add_label_map(parser: argparse.ArgumentParser) -> None:
    def pair(text: str) -> tuple[str, str]:
        label, equals, name = text.rpartition("=")
        if not equals:
            raise argparse.ArgumentTypeError("must be written LABEL=CLASS")
        return label, name

    parser.add_argument(
        "--label-map",
        nargs="+",
        action="extend",
        type=pair,
        default=[],
        metavar="LABEL=CLASS",
        help="the model's class for each of the data's labels",
    )


def add_settings(parser: argparse.ArgumentParser, settings: Settings, *names: str) -> None:
    """An option for each named field, with the field's own description and the given default."""
    for name in names:
        default, description = (
            getattr(settings, name),
            type(settings).model_fields[name].description,
        )
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            type=type(default),
            default=default,
            help=f"{description} Default: {default}.",
        )
    parser.set_defaults(setting_names=names)


def read_settings(options: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in options.setting_names}
