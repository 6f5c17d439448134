"""Cut a text into things that could be cues, and say what kind each is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from wordfreq import zipf_frequency

from shortcut_lens.data.edits import Span
from shortcut_lens.data.lexicon import sentiment_lexicon
from shortcut_lens.data.templates import Template

WHY_NOT_EVIDENCE = {
    "name": "Who or what is named does not by itself decide the label.",
    "rating": "A rating gives the label away without the text being read.",
    "number": "A bare number seldom means the same in new data.",
    "link": "A link, address or tag says where a text comes from, not what it says.",
    "markup": "Markup comes from how the text was collected.",
    "symbol": "This mark has no meaning of its own.",
    "function_word": "An article, pronoun or preposition says nothing of the label.",
    "rare_word": (
        "This word is all but unknown in English, so its pull was learnt from the training set."
    ),
}
"""Every kind but `word` and `phrase`, which may well be fair evidence."""

PATTERNS = {
    "link": r"https?://[^\s\x1e]+|www\.[^\s\x1e]+|[\w.+-]{1,64}@\w[\w.-]*\w|(?<!\w)[#@]\w+",
    "markup": r"</?[a-zA-Z][^<>\x1e]{0,20}>|&\w{2,6};",
    "rating": r"\b\d{1,2}(?:\.\d)?(?: ?/ ?| out of )(?:5|10)\b(?!/)",
    "number": r"\b\d+(?:[.,]\d+)*\b",
    "word": r"\w+(?:['’-](?!s\b)\w+)*",
    "symbol": r"""[^\w\s.,!?'’"()-]+""",
}
UNIT = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in PATTERNS.items()))
FUNCTION_WORDS = frozenset("a an the he she him his her they their it its of at by".split())
RARE_ZIPF = 1.6
"""About four uses in a hundred million words."""


@dataclass(frozen=True)
class Cue:
    text: str
    kind: str

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Any spelling, but a name only with its capital: Will is not will."""
        opens, closes = (
            r"(?<!\w)" * bool(re.match(r"\w", self.text)),
            r"(?!\w)" * bool(re.match(r"\w", self.text[-1])),
        )
        capital = r"(?-i:(?![a-z]))" if self.kind == "name" and " " not in self.text else ""
        return re.compile(
            opens + capital + r"\s+".join(map(re.escape, self.text.split())) + closes, re.IGNORECASE
        )

    def spans(self, text: str) -> list[Span]:
        return [match.span() for match in self.pattern.finditer(text)]


def units(template: Template) -> Iterator[tuple[Span, str]]:
    """People's full names, and outside them each word, pattern and pair of plain words."""
    text = template.text
    full = [mention for mention in template.mentions if mention.full]
    names = [(first.start, last.end) for first, last in zip(full[::2], full[1::2], strict=True)]
    yield from ((span, "name") for span in names)
    previous = None
    for match in UNIT.finditer(text):
        if any(start < match.end() and match.start() < end for start, end in names):
            continue
        kind = str(match.lastgroup)
        if kind == "word":
            within_sentence = re.search(r"[\w,] $", text[max(match.start() - 2, 0) : match.start()])
            kind = _word_kind(match[0], bool(within_sentence))
        yield match.span(), kind
        if kind == "word" and previous and text[previous.end() : match.start()] == " ":
            yield (previous.start(), match.end()), "phrase"
        previous = match if kind == "word" else None


def as_cue(text: str) -> Cue:
    """A cue that a user has named."""
    text = " ".join(text.split())
    if (match := UNIT.fullmatch(text)) and match.lastgroup != "word":
        return Cue(text, str(match.lastgroup))
    if all(word[0].isupper() for word in text.split()):
        return Cue(text, "name")
    return Cue(text, _word_kind(text, within_sentence=False) if match else "phrase")


@cache
def _word_kind(word: str, within_sentence: bool) -> str:
    lower = word.lower()
    if lower in FUNCTION_WORDS:
        return "function_word"
    if lower in sentiment_lexicon():
        return "word"
    if within_sentence and word.istitle() and len(word) > 1:
        return "name"
    return "rare_word" if word.isascii() and zipf_frequency(lower, "en") < RARE_ZIPF else "word"
