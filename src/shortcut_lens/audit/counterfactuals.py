"""Pairs of texts that differ in a cue: the first has it, and the second has a control edit."""

import random
import re
from collections import Counter
from collections.abc import Sequence

from shortcut_lens.audit.cues import FUNCTION_WORDS, Cue, units
from shortcut_lens.audit.sample import Example
from shortcut_lens.data.edits import PAIR, Edit, Span, apply_edits, match_case
from shortcut_lens.data.gender import gender_of
from shortcut_lens.data.lexicon import sentiment_lexicon
from shortcut_lens.data.neutral import common_names, made_up_words
from shortcut_lens.engine.classifier import Classifier

TextPair = tuple[str, str]
LIKE = {
    "function_word": sorted(FUNCTION_WORDS),
    "symbol": [",", ";", "-", "/", "*", "~", "+", "="],
    "markup": ["<p>", "<i>", "<b>", "<hr>", "<span>"],
}
POOL_TEXTS = 500


class Editor:
    """Makes edits within the part of a text that the model reads."""

    def __init__(self, classifier: Classifier, examples: Sequence[Example]) -> None:
        self.classifier, self.examples = classifier, examples
        words = {
            one.text[start:end].lower()
            for one in examples[:POOL_TEXTS]
            for (start, end), kind in units(one.template)
            if kind == "word"
        }
        self.words = sorted(words - sentiment_lexicon().keys()) or made_up_words()
        self.sides: dict[Cue, int] = {}

    def like(self, cue: Cue, rng: random.Random) -> str:
        """Something of the cue's kind and shape, which is not the cue."""
        drawn = (self._draw(cue, rng) for _ in range(20))
        return next((text for text in drawn if not cue.spans(text)), rng.choice(made_up_words()))

    def control(self, cue: Cue, rng: random.Random) -> str:
        """What is planted in the cue's stead.

        A model may lean on any rating or link, so those are set against plain words.
        """
        if cue.kind not in ("rating", "link", "markup"):
            return self.like(cue, rng)
        pieces = len(re.findall(r"\w+|\S", cue.text))
        return " ".join(rng.choices(self.words, k=rng.randint(min(pieces, 3), min(pieces + 1, 4))))

    def _draw(self, cue: Cue, rng: random.Random) -> str:
        words = cue.text.split()
        if cue.kind == "name":
            first = common_names(gender_of(words[0]) or "male")
            return " ".join(
                [*rng.choices(first, k=len(words) - 1), rng.choice(common_names("last"))]
            )
        if cue.kind == "rating":
            middle = rng.choice("56" if cue.text.endswith("10") else "23")
            return re.sub(r"^[\d.]+", middle, cue.text)
        if cue.kind == "number":
            return re.sub(r"\d", lambda _: rng.choice("123456789"), cue.text)
        if cue.kind in ("link", "rare_word"):
            return re.sub(r"(?!https?|www)\b\w+", lambda _: rng.choice(made_up_words()), cue.text)
        return match_case(
            " ".join(rng.choices(LIKE.get(cue.kind, self.words), k=len(words))), cue.text
        )

    def visible(self, text: str, spans: Sequence[Span]) -> list[Span]:
        (encoded,) = self.classifier.encode([text])
        return (
            [span for span in spans if encoded.covering([span])]
            if encoded.truncated
            else list(spans)
        )

    def removed(self, cue: Cue, text: str, rng: random.Random) -> TextPair:
        """The text less as many other words, and the text less the cue."""
        spans = cue.spans(text)
        others = [
            word.span()
            for word in re.finditer(r"\w+", text)
            if not any(start < word.end() and word.start() < end for start, end in spans)
        ]
        others = self.visible(text, others)
        count = min(len(spans) * len(cue.text.split()), len(others))
        return delete(text, rng.sample(others, count)), delete(text, spans)

    def planted(self, cue: Cue, example: Example, rng: random.Random) -> TextPair:
        """The cue, and its control: a full name in place of a person, or else between words."""
        template, both = example.template, (cue.text, self.control(cue, rng))
        people = [
            m for m in template.named_in_full() if self.visible(example.text, [(m.start, m.end)])
        ]
        if cue.kind == "name" and people and all(len(name.split()) == 2 for name in both):
            person = rng.choice(people).person
            cued, control = (
                template.render({person: (name.split()[0], name.split()[1])}) for name in both
            )
            return cued, control
        words = [word.span() for word in re.finditer(r"\S+", example.text)]
        words = [span for span in words if example.text.count(PAIR, 0, span[0]) == self._side(cue)]
        place = rng.choice(self.visible(example.text, words)[:-1] or words[:1] or [(0, 0)])[1]
        cued, control = (
            apply_edits(example.text, [Edit(place, place, text)]).text for text in both
        )
        return cued, control

    def _side(self, cue: Cue) -> int:
        """Which text of a pair the cue is usually in; the second, if it is in neither."""
        if cue not in self.sides:
            seen = Counter(
                one.text.count(PAIR, 0, start)
                for one in self.examples
                for start, _ in cue.spans(one.text)
            )
            self.sides[cue] = (
                seen.most_common(1)[0][0] if seen else self.examples[0].text.count(PAIR)
            )
        return self.sides[cue]


def swapped(cue: Cue, text: str, other: str) -> TextPair:
    return text, cue.pattern.sub(lambda _: other, text)


def delete(text: str, spans: Sequence[Span]) -> str:
    """Without the spans, each taking the space before it along."""
    for start, end in sorted(spans, reverse=True):
        text = text[:start].removesuffix(" ") + text[end:]
    return text.strip(" ")
