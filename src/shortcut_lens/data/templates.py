"""A text with the places where people are named, as character offsets."""

import random
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import polars as pl

from shortcut_lens.data.edits import Edit, apply_edits, match_case
from shortcut_lens.data.gender import Gender, fold


@dataclass(frozen=True)
class Person:
    first: str
    last: str
    gender: Gender


@dataclass(frozen=True)
class Mention:
    """One word of a name. A full name is two mentions, both marked `full`."""

    start: int
    end: int
    person: int
    part: Literal["first", "last"]
    full: bool


@dataclass(frozen=True)
class Template:
    text: str
    sentences: tuple[int, ...] = (0,)
    """The offset at which each sentence starts. No name straddles one."""
    people: tuple[Person, ...] = ()
    mentions: tuple[Mention, ...] = ()
    unknown_names: int = 0
    """Two-word names that were left alone because their gender is unknown."""

    def named_in_full(self, gender: Gender | None = None) -> list[Mention]:
        """The last word of each full name, of one gender or of either."""
        return [
            mention
            for mention in self.mentions
            if mention.full
            and mention.part == "last"
            and gender in (None, self.people[mention.person].gender)
        ]

    def rename(self, names: Mapping[int, tuple[str, str]]) -> list[Edit]:
        """The edits that give people, by index, a new first and last name."""
        edits = []
        for mention in self.mentions:
            if mention.person in names:
                old = self.text[mention.start : mention.end]
                new = names[mention.person][mention.part == "last"]
                new = old if fold(new) == fold(old) else match_case(new, old)
                edits.append(Edit(mention.start, mention.end, new, mention.part))
        return edits

    def render(self, names: Mapping[int, tuple[str, str]]) -> str:
        return apply_edits(self.text, self.rename(names)).text

    def cut(self, start: int, end: int) -> "Template":
        """A part of the text. An end inside a name moves back to before that name."""
        for index in reversed(range(len(self.mentions))):
            mention = self.mentions[index]
            opens_name = mention.full and mention.part == "first"
            if mention.start < end < self.mentions[index + opens_name].end:
                end = mention.start
        return replace(
            self,
            text=self.text[start:end].rstrip(),
            sentences=(0, *(offset - start for offset in self.sentences if start < offset < end)),
            mentions=tuple(
                replace(mention, start=mention.start - start, end=mention.end - start)
                for mention in self.mentions
                if start <= mention.start and mention.end <= end
            ),
        )

    def window(self, size: int, gender: Gender | None, rng: random.Random) -> "Template":
        """Random adjacent sentences: around a full name, of this gender if there is one."""
        bounds = [*self.sentences, len(self.text)]
        last_start = max(len(self.sentences) - size, 0)
        names = self.named_in_full(gender) or self.named_in_full()
        if names:
            named = {sum(start <= name.start for start in self.sentences) - 1 for name in names}
            sentence = rng.choice(sorted(named))
            first = rng.randint(max(sentence - size + 1, 0), min(sentence, last_start))
        else:
            first = rng.randint(0, last_start)
        return self.cut(bounds[first], bounds[min(first + size, len(self.sentences))])


SCHEMA: dict[str, Any] = {
    "text": pl.String,
    "sentences": pl.List(pl.Int32),
    "people": pl.List(pl.Struct({"first": pl.String, "last": pl.String, "gender": pl.String})),
    "mentions": pl.List(
        pl.Struct(
            {
                "start": pl.Int32,
                "end": pl.Int32,
                "person": pl.Int32,
                "part": pl.String,
                "full": pl.Boolean,
            }
        )
    ),
    "unknown_names": pl.Int32,
}


def to_frame(templates: Iterable[Template]) -> pl.DataFrame:
    return pl.DataFrame([asdict(template) for template in templates], schema=SCHEMA)


def from_row(row: Mapping[str, Any]) -> Template:
    return Template(
        row["text"],
        tuple(row["sentences"]),
        tuple(Person(**person) for person in row["people"]),
        tuple(Mention(**mention) for mention in row["mentions"]),
        row["unknown_names"],
    )
