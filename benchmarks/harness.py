"""Time a case beside its peer, and watch its memory."""

import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from statistics import median

import psutil
import torch
from torch.testing import assert_close

from shortcut_lens.engine.products import linear

same = partial(assert_close, atol=2e-3, rtol=1e-3, check_dtype=False, check_device=False)
REPEAT_SECONDS, MAX_REPEATS, COLD_MEGABYTES = 5, 4, 1500


@dataclass(frozen=True)
class Race:
    """The same work done twice. It counts only if both sides give the same answers."""

    ours: Callable
    theirs: Callable | None = None
    check: Callable = same
    flop: float | None = None
    """The arithmetic that the work needs."""
    peer_scale: float = 1
    """How many times its timed sample the peer's whole work is."""
    repeatable: bool = True


@dataclass(frozen=True)
class Case:
    feature: str
    size: str
    peer: str | None
    prepare: Callable[[], Race]
    interface: str = "python"
    short: bool = False


def timed(work, children=False):
    """The result, the seconds, and the most megabytes that the work added."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        # Looking for children takes long enough to slow the work, so it is done seldom.
        while not done.wait(1 if children else 0.1):
            with suppress(psutil.Error):
                family = [process, *process.children(True)] if children else [process]
                sizes.append(sum(member.memory_info().rss for member in family))

    threading.Thread(target=watch).start()
    start = time.perf_counter()
    try:
        result = work()
    finally:
        done.set()
    return result, time.perf_counter() - start, (max(sizes) - sizes[0]) / 1e6


def measure(case):
    """The sides take turns, and each one's best time counts.

    Work is repeated if it is quick, or if it took much new memory: the first side pays for
    touching that, and the second reuses it.
    """
    race, ours, theirs, megabytes = case.prepare(), [], [], 0

    def again():
        quick = sum(ours + theirs) < REPEAT_SECONDS and len(ours) < MAX_REPEATS
        cold = case.interface == "python" and len(theirs) == 1 and megabytes > COLD_MEGABYTES
        return race.repeatable and (quick or cold)

    while not ours or again():
        answer, seconds, peak = timed(race.ours, case.interface != "python")
        ours, megabytes = [*ours, seconds], max(megabytes, peak)
        if race.theirs:
            peers, seconds, _ = timed(race.theirs)
            theirs.append(seconds)
            race.check(answer, peers)
    peer_seconds = min(theirs) * race.peer_scale if theirs else None
    return {
        **{key: getattr(case, key) for key in ("feature", "interface", "size", "peer")},
        "ratio": peer_seconds and peer_seconds / min(ours),
        "seconds": min(ours),
        "peer_seconds": peer_seconds,
        "megabytes": round(megabytes),
        "share_of_rate": race.flop and race.flop / min(ours) / product_rate(),
    }


def product_rate():
    return max(product_rates().values())


@cache
def product_rates():
    """FLOP a second in a large float32 product: PyTorch's default, and the one that we use."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    inputs = torch.rand(16_384 if device == "cuda" else 1024, 768, device=device)
    weight, rates = torch.rand(3072, 768, device=device), {}
    for name, product in {"default": torch.nn.functional.linear, "ours": linear}.items():
        work = partial(lambda product: float(product(inputs, weight)[0, 0]), product)
        rates[name] = 2 * len(inputs) * weight.numel() / median(timed(work)[1] for _ in range(60))
    return rates


def run_command(*words, **options):
    done = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, check=False, **options
    )
    if done.returncode:
        raise RuntimeError(done.stderr[-3000:])
    return done.stdout


def batches(items, size):
    return [items[start : start + size] for start in range(0, len(items), size)]
