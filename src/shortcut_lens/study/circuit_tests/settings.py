"""Which circuits a study tests."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, FilePath, NonNegativeInt, PositiveInt, model_validator

from shortcut_lens.settings import Name, Settings
from shortcut_lens.stats.settings import Thresholds

MODULES = {
    "tracr_proportion": "tracr",
    "tracr_reverse": "tracr",
    "induction_trained": "induction",
    "file": "table",
}
ON_A_HUB_MODEL = ("ioi", "greater_than", "file")
ZERO_ABLATION = ("tracr_proportion", "tracr_reverse", "induction", "induction_trained")


class TaskSettings(Settings):
    """A task, and the circuit to test on it."""

    kind: Literal[
        "ioi",
        "greater_than",
        "tracr_proportion",
        "tracr_reverse",
        "induction",
        "induction_trained",
        "docstring",
        "shortcut",
        "file",
    ]
    """See [the tasks](circuits.md#tasks)."""
    circuit: Literal["published", "found"] | Path = Field("published", union_mode="left_to_right")
    """`published`; `found`, by edge attribution on other prompts; or a JSON file."""
    model: str | None = None
    """For `ioi`, `greater_than` and `file`, a model in place of `circuits.model`."""
    data: FilePath | None = None
    """For `file`, the table of prompts."""
    run: str | None = None
    """For `shortcut`, a run's name; by default, the run in focus."""
    category: Literal["bad_on_positive", "good_on_negative"] = "bad_on_positive"
    """For `shortcut`, which cue on which class."""
    prompts: Annotated[int, Field(ge=2)] = 100
    """Prompts for the tests; a circuit is found on as many others."""
    references: PositiveInt = 100
    """Inflated circuits for minimality. Each costs two passes."""
    random_circuits: PositiveInt = 100
    """For sufficiency and partial necessity, which need at least 29."""
    shards: PositiveInt = 1
    """Jobs that the passes are split into."""
    max_share: float = Field(default=0.01, gt=0, le=1)
    """The greatest share of the edges that a found circuit may have."""
    target: float = Field(default=0.9, gt=0, le=1)
    """The share of the model's score that a found circuit should recover."""
    updates: NonNegativeInt = 300
    """Steps of refinement, if the edges of the greatest attributions fall short of that."""

    def module(self) -> str:
        return f"shortcut_lens.circuits.tasks.{MODULES.get(self.kind, self.kind)}"

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if isinstance(self.circuit, Path) and not self.circuit.is_file():
            raise ValueError(f"circuit: {self.circuit} is not published, found or a file")
        if (self.kind == "file") != (self.data is not None):
            raise ValueError("data: the kind file needs it, and no other takes it")
        if self.kind == "file" and self.circuit == "published":
            raise ValueError("circuit: give a JSON file, or found")
        if self.circuit == "found" and self.kind in ZERO_ABLATION:
            raise ValueError(f"circuit: {self.kind} has no corrupted prompts to find one with")
        if self.model and self.kind not in ON_A_HUB_MODEL:
            raise ValueError(f"model: the kind {self.kind} brings its own")
        return self


class Circuits(Thresholds):
    """Hypothesis tests of circuits, which the target `circuits` runs."""

    run: list[Name]
    """The tasks to run."""
    model: str
    """The language model of `ioi`, `greater_than` and `file`, written as `model` is."""
    tasks: dict[Name, TaskSettings]
    """Tasks by name."""

    def models(self) -> dict[str, str]:
        chosen = {name: self.tasks[name] for name in self.run}
        return {
            name: task.model or self.model
            for name, task in chosen.items()
            if task.kind in ON_A_HUB_MODEL
        }

    @model_validator(mode="after")
    def _known_tasks(self) -> Self:
        if unknown := set(self.run) - set(self.tasks):
            raise ValueError(f"run: {min(unknown)} is not in tasks")
        return self
