"""Texts as tokens, with the characters that each token covers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tokenizers import Tokenizer

from shortcut_lens.data.edits import PAIR, Span, overlapping
from shortcut_lens.engine.prompts import Prompt
from shortcut_lens.errors import InputError


@dataclass(frozen=True)
class Encoded:
    """A text as a model gets it, within its prompt or special tokens."""

    text: str
    tokens: tuple[int, ...]
    first: int
    """The position of the text's first token."""
    offsets: tuple[Span, ...]
    """The characters that each of the text's own tokens covers: none, for a pair's separator."""
    truncated: bool = False

    @property
    def own(self) -> slice:
        """The positions of the text's own tokens."""
        return slice(self.first, self.first + len(self.offsets))

    @property
    def separators(self) -> list[int]:
        """Own tokens that cover no character. No method deletes or blanks them."""
        return [index for index, (start, end) in enumerate(self.offsets) if start == end]

    def covering(self, spans: Sequence[Span]) -> list[int]:
        """Indices, among the text's own tokens, of those that touch the spans."""
        return overlapping(self.offsets, spans)

    def without(self, own: Iterable[int]) -> tuple[int, ...]:
        """The tokens, with some of the text's own deleted."""
        deleted = {self.first + index for index in set(own) - set(self.separators)}
        return tuple(token for position, token in enumerate(self.tokens) if position not in deleted)


def encode_in_prompt(
    texts: Sequence[str], prompt: Prompt, tokenizer: Tokenizer, bos: int | None, max_tokens: int
) -> list[Encoded]:
    """Tokenize each text with its prompt, after one BOS. A text too long loses its end."""
    before, _, after = prompt.template.partition("{text}")
    opening = () if bos is None else (bos,)
    encodings = tokenizer.encode_batch(
        [before + text.replace(PAIR, "\n") + after for text in texts], add_special_tokens=False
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


def encode_plainly(texts: Sequence[str], tokenizer: Tokenizer) -> list[Encoded]:
    """As the tokenizer itself encodes a text, or a pair, with its special tokens and truncation."""
    parts = [text.partition(PAIR) for text in texts]
    encodings = tokenizer.encode_batch(
        [(first, second) if pair else first for first, pair, second in parts]
    )
    encoded = []
    for text, (first, _, _), encoding in zip(texts, parts, encodings, strict=True):
        sides, offsets = encoding.sequence_ids, encoding.offsets
        own = [index for index, side in enumerate(sides) if side is not None]
        spans = []
        for index in range(own[0], own[-1] + 1) if own else ():
            shift = len(first + PAIR) if sides[index] else 0
            start, end = offsets[index]
            spans.append(
                (len(first), len(first)) if sides[index] is None else (start + shift, end + shift)
            )
        position = own[0] if own else 0
        encoded.append(
            Encoded(text, tuple(encoding.ids), position, tuple(spans), bool(encoding.overflowing))
        )
    return encoded
