"""shortcut-lens cache: list, verify and prune. Studies hold copies, so pruning breaks none."""

import argparse
import time
from pathlib import Path
from typing import Any

from shortcut_lens.cache.store import LOCATION_VARIABLE, Entry, Store, delete
from shortcut_lens.errors import InputError

DAY = 24 * 3600


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("cache", help="list, verify or prune cached results")
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    for name, execute, summary in [
        ("list", _list, "show each entry, most recently used first"),
        ("verify", _verify, "check each entry against its digests"),
        ("prune", _prune, "delete damaged entries and abandoned writes, and old ones if asked"),
    ]:
        action = actions.add_parser(name, help=summary, description=summary)
        action.add_argument(
            "--location", type=Path, help=f"default: ${LOCATION_VARIABLE}, or .cache"
        )
        action.set_defaults(execute=execute)
    action.add_argument(
        "--older-than", type=_days, metavar="DAYS", help="unused for this long; 0 is all"
    )
    action.add_argument("--dry-run", action="store_true", help="only show what would go")


def _days(text: str) -> float:
    if not float(text) >= 0:
        raise argparse.ArgumentTypeError("must be 0 or more")
    return float(text)


def _open(options: argparse.Namespace) -> Store:
    store = Store(options.location)
    if not store.root.is_dir():
        raise InputError(f"There is no cache in {store.location}. Give its place with --location.")
    return store


def _describe(entry: Entry) -> str:
    record = entry.record()
    job = " ".join([record.job["script"], *record.job["wildcards"].values()]) if record else "?"
    used = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.last_used()))
    return f"{entry.key[:12]}  {entry.size() / 1e6:9.1f} MB  {used}  {job}"


def _list(options: argparse.Namespace) -> int:
    store = _open(options)
    entries = sorted(store.entries(), key=Entry.last_used, reverse=True)
    for entry in entries:
        print(_describe(entry))
    print(f"{len(entries)} entries, {sum(map(Entry.size, entries)) / 1e6:.1f} MB, in {store.root}")
    return 0


def _verify(options: argparse.Namespace) -> int:
    entries = _open(options).entries()
    damaged = [entry for entry in entries if not entry.intact()]
    for entry in damaged:
        print(f"damaged: {_describe(entry)}")
    print(f"{len(entries) - len(damaged)} intact, {len(damaged)} damaged")
    return int(bool(damaged))


def _prune(options: argparse.Namespace) -> int:
    store = _open(options)
    limit = 0 if options.older_than is None else time.time() - options.older_than * DAY
    doomed = [
        entry for entry in store.entries() if entry.last_used() <= limit or not entry.intact()
    ]
    size = sum(map(Entry.size, doomed))
    for entry in doomed:
        print(_describe(entry))
        if not options.dry_run:
            store.remove(entry)
    if not options.dry_run:
        for path in store.abandoned():
            delete(path)
    print(
        f"{'would delete' if options.dry_run else 'deleted'} {len(doomed)} entries, "
        f"{size / 1e6:.1f} MB"
    )
    return 0
