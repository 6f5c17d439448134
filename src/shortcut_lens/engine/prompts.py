"""The prompt that makes a classifier of a language model."""

from typing import Self

from pydantic import Field, field_validator, model_validator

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
