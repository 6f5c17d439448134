"""What a kind of shortcut must say about itself."""

import importlib
import pkgutil
import random
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortcut_lens.data.edits import Edit
from shortcut_lens.settings import Settings

if TYPE_CHECKING:
    from shortcut_lens.data.gender import Gender
    from shortcut_lens.data.templates import Template


class Shortcut(Settings):
    """A Good cue that goes with label 1 and a Bad cue that goes with label 0.

    A module in this package that defines a subclass named `Kind` adds a kind.
    """

    kind: str
    """The module in `data/kinds` that implements this shortcut."""

    @abstractmethod
    def cue(self, label: int) -> str:
        """The cue of a label, for people to read."""

    @abstractmethod
    def occurs_in(self, text: str) -> bool:
        """Whether a review has a cue of its own accord. Such reviews are dropped."""

    @abstractmethod
    def plant(self, window: "Template", label: int, rng: random.Random) -> list[Edit]:
        """The edits that put a label's cue in a window: none if the window cannot hold it."""

    @abstractmethod
    def neutral_words(self, role: str) -> Sequence[str]:
        """Words that can stand in for an edit of this role, and that go with neither label."""

    def distract(self, window: "Template", rng: random.Random) -> list[Edit]:
        """The edits for a training review that gets no cue."""
        return []

    def sets_label(self) -> bool:
        """Whether a cue goes into reviews of both classes, and overwrites their label."""
        return False

    def window_gender(self) -> "Gender | None":
        """The gender of the name that windows are drawn around."""
        return None

    def capacity(self) -> float:
        """An upper bound on the share of reviews that can hold a cue."""
        return 1.0


def kind_names() -> list[str]:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    return sorted(module.name for module in modules if module.name != "base")


def kind_module(kind: str) -> str:
    return f"{__package__}.{kind}"


def load_shortcut(settings: Mapping[str, Any]) -> Shortcut:
    if settings.get("kind") not in kind_names():
        raise ValueError(f"kind must be one of {', '.join(kind_names())}")
    return importlib.import_module(kind_module(settings["kind"])).Kind.model_validate(settings)
