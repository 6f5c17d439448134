"""The prompt that makes a classifier of a language model, and texts encoded in it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from pydantic import Field, field_validator, model_validator
from tokenizers import Tokenizer

from shortcut_lens.data.edits import Span, overlapping
from shortcut_lens.errors import InputError
from shortcut_lens.settings import Settings

PAPER_PROMPT = (
    'Classify the sentiment of the movie review:\nReview: """{text}"""\n'
    "LABEL OPTIONS: A: negative  B: positive\nLABEL:"
)


class Prompt(Settings):
    """How a text is put to a language model, and how its answer is read."""

    template: str = PAPER_PROMPT
    """The words around the text, which goes where `{text}` stands."""
    labels: tuple[str, ...] = Field(default=("negative", "positive"), min_length=2)
    """The classes' names, in the order of their ids."""
    label_tokens: tuple[str, ...] = (" A", " B")
    """The answer for each class. Each must be one token."""

    @field_validator("template")
    @classmethod
    def _one_slot(cls, template: str) -> str:
        if template.count("{text}") != 1:
            raise ValueError("must hold {text} exactly once")
        # Label tokens bring their own space; after another, the model would answer a token late.
        return template.rstrip(" ")

    @model_validator(mode="after")
    def _one_token_a_label(self) -> Self:
        if not len(self.labels) == len(self.label_tokens) == len(set(self.label_tokens)):
            raise ValueError("label_tokens must list a different token for each of the labels")
        return self


@dataclass(frozen=True)
class Encoded:
    """A text in its prompt."""

    text: str
    tokens: tuple[int, ...]
    first: int
    """The position of the text's first token."""
    offsets: tuple[Span, ...]
    """The characters of the text that each of its tokens covers."""
    truncated: bool = False

    @property
    def own(self) -> slice:
        """The positions of the text's own tokens."""
        return slice(self.first, self.first + len(self.offsets))

    def covering(self, spans: Sequence[Span]) -> list[int]:
        """Indices, among the text's own tokens, of those that touch the spans."""
        return overlapping(self.offsets, spans)

    def without(self, own: Iterable[int]) -> tuple[int, ...]:
        """The tokens, with some of the text's own deleted."""
        deleted = {self.first + index for index in own}
        return tuple(token for position, token in enumerate(self.tokens) if position not in deleted)


def encode(
    texts: Sequence[str], prompt: Prompt, tokenizer: Tokenizer, bos: int | None, max_tokens: int
) -> list[Encoded]:
    """Tokenize each text with its prompt, after one BOS. A text too long loses its end."""
    before, _, after = prompt.template.partition("{text}")
    opening = () if bos is None else (bos,)
    encodings = tokenizer.encode_batch(
        [before + text + after for text in texts], add_special_tokens=False
    )
    encoded = []
    for text, encoding in zip(texts, encodings, strict=True):
        offsets = encoding.offsets
        own = overlapping(offsets, [(len(before), len(before) + len(text))]) if text else []
        tokens = [*opening, *encoding.ids]
        first = len(opening) + (own[0] if own else 0)
        excess = max(len(tokens) - max_tokens, 0)
        if excess and excess >= len(own):
            raise InputError(f"The prompt leaves no room for a text in {max_tokens} tokens.")
        del tokens[first + len(own) - excess : first + len(own)]
        spans = tuple(
            (max(offsets[i][0] - len(before), 0), min(offsets[i][1] - len(before), len(text)))
            for i in own[: len(own) - excess]
        )
        encoded.append(Encoded(text, tuple(tokens), first, spans, truncated=excess > 0))
    return encoded
