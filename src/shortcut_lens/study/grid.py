"""The runs that a configuration stands for."""

import itertools
from dataclasses import dataclass, replace

from shortcut_lens.data.counts import distance_from_focus
from shortcut_lens.errors import InputError
from shortcut_lens.study.config import Study

TRAINING_SECONDS_A_REVIEW = 0.15
"""GPT-2 small on two cores with AVX-512."""
PASS_SECONDS_A_REVIEW = 0.05


@dataclass(frozen=True)
class Run:
    shortcut: str
    frequency: float
    purity: float
    seed: int
    methods: tuple[str, ...]

    @property
    def name(self) -> str:
        """Made of its own settings, so that changing the grid renames no other run."""
        return f"{self.shortcut}_f{self.frequency!r}_p{self.purity!r}_s{self.seed}"


def list_runs(study: Study) -> dict[str, Run]:
    """A run that several blocks name is made once, with all their methods."""
    runs: dict[str, Run] = {}
    for block in study.grid:
        axes = itertools.product(block.shortcuts, block.frequencies, block.purities, study.seeds)
        for shortcut, frequency, purity, seed in axes:
            run = Run(shortcut, frequency, purity if frequency else 1.0, seed, ())
            methods = (
                *runs.get(run.name, run).methods,
                *(block.methods or study.attribution.methods),
            )
            runs[run.name] = replace(run, methods=tuple(dict.fromkeys(methods)))
    return runs


def cpu_hours(study: Study) -> float:
    """Roughly how long training and attribution take on two cores, for GPT-2 small."""
    attribution = study.attribution
    passes = {
        "lime": attribution.lime.samples * 0.7,
        "ig": attribution.ig.steps * 2,
        "occlusion": 40,
    }
    texts = 2 * attribution.pairs * len(attribution.categories) + attribution.plain_reviews
    seconds = sum(
        study.train_size() * study.training.epochs * TRAINING_SECONDS_A_REVIEW
        + texts * sum(passes.get(method, 2) for method in run.methods) * PASS_SECONDS_A_REVIEW
        for run in list_runs(study).values()
    )
    return seconds / 3600


def focus_run(study: Study, name: str | None = None) -> Run:
    """The run of that name, or the one that the report looks at closely."""
    runs = list_runs(study)
    if name and name not in runs:
        raise InputError(
            f"circuits.tasks: there is no run {name}; the first is {next(iter(runs))}."
        )
    first = [run for run in runs.values() if run.shortcut == study.grid[0].shortcuts[0]]
    nearest = min(
        first, key=lambda r: distance_from_focus(r.frequency, r.purity, study.focus_frequency)
    )
    return runs[name] if name else nearest
