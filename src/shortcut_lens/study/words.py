"""Token scores gathered into words: the strongest words, and the three measures of Table 4."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import entr

from shortcut_lens.data.lexicon import sentiment_lexicon
from shortcut_lens.stats.intervals import mean

WORD = re.compile(r"\d+/\d+|\w+")
MIN_REVIEWS = 5
TOP_WORDS = 20
SENTIMENT_WORDS = 100


def words_of(row: Mapping[str, Any]) -> Iterator[tuple[str, NDArray[np.float64]]]:
    """Each word of a text, in lower case, with the scores of its tokens."""
    scores = np.array(row["scores"])
    starts, ends = zip(*row["offsets"], strict=True)
    for word in WORD.finditer(row["text"]):
        tokens = scores[bisect_right(ends, word.start()) : bisect_left(starts, word.end())]
        if len(tokens):
            yield word[0].lower(), tokens


def top_words(scores: pl.DataFrame) -> pl.DataFrame:
    """The words whose mean score is largest either way. Each review counts once a word."""
    seen: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in scores.iter_rows(named=True):
        for word, tokens in words_of(row):
            seen[word][row["review"]].append(float(tokens.sum()))
    estimates = {
        word: mean([np.mean(found) for found in reviews.values()])
        for word, reviews in seen.items()
        if len(reviews) >= MIN_REVIEWS
    }
    strongest = sorted(estimates, key=lambda word: (-abs(estimates[word].value), word))[:TOP_WORDS]
    return pl.DataFrame({"word": word} | estimates[word].columns("score") for word in strongest)


@cache
def sentiment_words() -> frozenset[str]:
    """VADER's most positive and most negative words."""
    lexicon = sentiment_lexicon()
    ranked = sorted(filter(str.isalpha, lexicon), key=lambda word: (lexicon[word], word))
    return frozenset(ranked[:SENTIMENT_WORDS] + ranked[-SENTIMENT_WORDS:])


def qualitative_table(scores: pl.DataFrame) -> pl.DataFrame:
    """Means over the reviews with nothing planted."""
    measures: dict[str, list[float]] = defaultdict(list)
    for row in scores.filter(category="plain").iter_rows(named=True):
        words = list(words_of(row))
        top = sorted(words, key=lambda word: -abs(word[1].sum()))[:5]
        measures["sentiment_words"].append(sum(word in sentiment_words() for word, _ in top))
        if peaks := [np.abs(tokens).argmax() + 1 for _, tokens in words if len(tokens) > 1]:
            measures["position_in_word"].append(float(np.mean(peaks)))
        if (sizes := np.abs(row["scores"])).any():
            measures["entropy"].append(float(entr(sizes / sizes.sum()).sum()))
    return pl.DataFrame(
        {"measure": measure} | mean(values).columns("value")
        for measure, values in sorted(measures.items())
    )
