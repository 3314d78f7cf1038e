import random
import warnings
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cosine
from scipy.stats import entropy
from vaderSentiment.vaderSentiment import BOOSTER_DICT, SPECIAL_CASES, SentimentIntensityAnalyzer

from botsift.text import sentiment, vader

with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # codecs.open
    VADER = SentimentIntensityAnalyzer()
RULE_WORDS = (
    "good BAD great no not never so this but least at very kind of sort without doubt or nor"
)
OTHER_WORDS = "isn't :) :D <3 ! ?? love, HATE. the a day é 😭 good😍🔥bad extremely barely"
WORDS = [*RULE_WORDS.split(), *OTHER_WORDS.split(), *SPECIAL_CASES]


def score_with_vader(text):
    scores = VADER.polarity_scores(text)
    return scores["pos"], scores["neg"], scores["neu"]


def test_polarities_match_vader_in_worker_processes(monkeypatch):
    rng = random.Random(0)
    texts = [" ".join(rng.choices(WORDS, k=rng.randrange(14))) for _ in range(6000)]
    # Mostly neutral words, so that each rule also fires in isolation.
    trigger_words = [*WORDS, *BOOSTER_DICT]
    for _ in range(6000):
        words = rng.choices(["the", "day", "of", "good", "sad"], k=rng.randrange(9))
        words.insert(rng.randint(0, len(words)), rng.choice(trigger_words))
        texts.append(" ".join(words))
    monkeypatch.setattr(sentiment, "MAX_SERIAL_TEXTS", 1000)
    assert sentiment.compute_polarities(pl.Series(texts)).rows() == [*map(score_with_vader, texts)]


def compute_statistics(**timelines):
    rows = [(account_id, text) for account_id, texts in timelines.items() for text in texts]
    posts = pl.DataFrame(rows, ["account_id", "text"], orient="row")
    return sentiment.compute_sentiment_statistics([posts]).rows_by_key("id", unique=True)


def test_statistics_match_equations():
    texts = ["a great day", "an awful, sad day", "good and bad"]
    polarities = np.array([*map(score_with_vader, texts)])
    complexity = entropy(polarities, axis=1)
    vectors = np.column_stack([polarities[:, :2], complexity])
    expected = [
        *polarities.mean(axis=0),
        complexity.mean(),
        polarities[:, 0].max() + polarities[:, 1].max(),
        complexity.std(ddof=1),
        np.mean([1 - cosine(*pair) for pair in pairwise(vectors)]),
    ]
    assert compute_statistics(before=["so good"], a=texts)["a"] == pytest.approx(expected, abs=1e-6)


def test_statistics_of_neutral_posts_and_short_timelines():
    statistics = compute_statistics(a=["table", "chair", "so good"], b=["so good", ""], c=[""])
    assert statistics["a"][-1] == 0.5  # the cosine is 1 for two zero vectors, 0 for one
    assert statistics["b"][-2:] == (None, None)
    assert "c" not in statistics


@pytest.mark.filterwarnings("error")
def test_loading_vader_emits_no_warning():
    vader._load_scorer.cache_clear()
    filters = list(warnings.filters)
    assert sentiment.compute_polarities(pl.Series(["good"])).row(0) == score_with_vader("good")
    assert warnings.filters == filters
