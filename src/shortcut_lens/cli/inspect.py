"""shortcut-lens inspect: how a file is read."""

import argparse
import json
from typing import Any

from shortcut_lens.cli.options import add_data, read_data


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "inspect", help="show how a file is read", description="Show how a file is read."
    )
    add_data(parser)
    parser.add_argument("--json", action="store_true")
    parser.set_defaults(execute=execute)


def execute(options: argparse.Namespace) -> int:
    summary = read_data(options).summary()
    if options.json:
        print(json.dumps(summary))
        return 0
    print(
        f"{summary['rows']} rows; {summary['skipped']} more skipped for lack of a text or a label"
    )
    print(
        f"text: {', '.join(map(repr, summary['text_columns']))}\nlabel: {summary['label_column']!r}"
    )
    for label, count in summary["labels"].items():
        print(f"  {label!r}: {count}")
    for row in summary["head"]:
        print(f"{row['label']!r:14} {row['text'][:100]!r}")
    return 0
