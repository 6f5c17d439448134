"""VADER's sentiment lexicon (Hutto and Gilbert 2014): each word's valence."""

from functools import cache

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer


@cache
def sentiment_lexicon() -> dict[str, float]:
    return SentimentIntensityAnalyzer().lexicon
