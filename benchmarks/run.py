"""Time every feature, on an idle machine.

results/timings.json gets every case, and results/bench.json those that have a peer.
"""

import argparse
import json
import re
from pathlib import Path

import against_transformer_lens
import against_transformers
import circuits
import commands
import robust_training
import study
from harness import measure, product_rates

MODULES = (against_transformers, against_transformer_lens, circuits, robust_training, commands)


def line(row):
    parts = [f"{row['feature']:29} {row['interface']:13} {row['size']:57} {row['seconds']:7.2f} s"]
    parts.append(f"{row['megabytes']:5} MB" if "megabytes" in row else "")
    parts.append(f"{row['share_of_rate']:4.0%} of rate" if row.get("share_of_rate") else "")
    parts.append(f"{row['ratio']:6.2f}× {row['peer']}" if row["peer"] else "")
    return "  ".join(filter(None, parts))


def rows(short, pattern):
    for case in (case for module in MODULES for case in module.CASES):
        named = re.search(pattern, f"{case.feature} {case.interface} {case.size} {case.peer}")
        if named and (case.short or not short):
            yield measure(case)
    if not short and re.search(pattern, "workflow"):
        yield from study.rule_timings()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the cases that match it")
    parser.add_argument("--short", action="store_true", help="a few minutes' worth")
    options, done = parser.parse_args(), []
    for name, rate in product_rates().items():
        print(f"A large matrix product, {name}: {rate / 1e9:.0f} GFLOP/s")
    Path("results").mkdir(exist_ok=True)
    for row in rows(options.short, options.pattern):
        print(line(row), flush=True)
        done.append(row)
        Path("results/timings.json").write_text(json.dumps(done, indent=1))
        Path("results/bench.json").write_text(json.dumps([r for r in done if r["peer"]], indent=1))


if __name__ == "__main__":
    main()
