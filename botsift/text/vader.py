"""VADER's exact scores, with its rules evaluated only for the words that they can affect.

This module imports no other part of botsift, so that worker processes start quickly.
"""

import warnings
from array import array
from collections.abc import Sequence
from functools import cache
from string import punctuation
from types import SimpleNamespace

from vaderSentiment import vaderSentiment as vader

RULE_WINDOW = 3  # the maximum distance, in words, at which a rule reads context
_RULE_PHRASES = (
    *vader.NEGATE,
    *vader.BOOSTER_DICT,
    *vader.SPECIAL_CASES,
    *("no", "least", "so", "this"),
)
# A word has its lexicon valence unless it is upper case, or one of these or "n't" is in its window.
RULE_KEYWORDS = frozenset(max(phrase.split(), key=len) for phrase in _RULE_PHRASES)


def score_texts(texts: Sequence[str]) -> bytes:
    """Return the positive, negative and neutral proportions of `texts` as row-major doubles."""
    scorer = _load_scorer()
    scores = array("d")
    for text in texts:
        scores.extend(scorer.score(text))
    return scores.tobytes()


@cache
def _load_scorer() -> _Scorer:
    return _Scorer()


class _Scorer:
    def __init__(self) -> None:
        # The constructor reads its lexicons with the deprecated `codecs.open`.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self._analyzer = vader.SentimentIntensityAnalyzer()
        self._sentiment_words = frozenset(self._analyzer.lexicon.keys() - vader.BOOSTER_DICT)
        self._emojis = frozenset(self._analyzer.emojis)

    def score(self, text: str) -> tuple[float, float, float]:
        if not text.isascii() and not self._emojis.isdisjoint(text):
            text = self._replace_emojis(text)
        # As in VADER, a short token keeps its punctuation, because it may be an emoticon.
        words = [
            stripped if len(stripped := token.strip(punctuation)) > 2 else token
            for token in text.split()
        ]
        lowercase_words = list(map(str.lower, words))
        if self._sentiment_words.isdisjoint(lowercase_words):
            return 0.0, 0.0, 1.0 if words else 0.0
        valences = self._compute_valences(words, lowercase_words)
        if "but" in lowercase_words:
            valences = self._analyzer._but_check(words, valences)
        scores = self._analyzer.score_valence(valences, text)
        return scores["pos"], scores["neg"], scores["neu"]

    def _replace_emojis(self, text: str) -> str:
        names = self._analyzer.emojis
        return "".join(f" {names[char]}" if char in names else char for char in text)

    def _compute_valences(self, words: list[str], lowercase_words: list[str]) -> list[float]:
        """Pass each rule only its window: on a whole text, VADER takes quadratic time."""
        analyzer, sentiment_words = self._analyzer, self._sentiment_words
        valences = [0.0] * len(words)
        has_mixed_case = None
        for index, word in enumerate(lowercase_words):
            if word not in sentiment_words:
                continue
            start, stop = max(0, index - RULE_WINDOW), index + RULE_WINDOW
            context = lowercase_words[start:stop]
            has_modifier = not RULE_KEYWORDS.isdisjoint(context) or "n't" in "".join(context)
            if not (has_modifier or words[index].isupper()):
                valences[index] = analyzer.lexicon[word]
            elif lowercase_words[index : index + 2] != ["kind", "of"]:
                if has_mixed_case is None:
                    has_mixed_case = vader.allcap_differential(words)
                window = SimpleNamespace(
                    words_and_emoticons=words[start:stop], is_cap_diff=has_mixed_case
                )
                (valences[index],) = analyzer.sentiment_valence(
                    0, window, words[index], index - start, []
                )
        return valences
