import numpy as np
import polars as pl
from scipy.special import logit

from botsift.decision.attributions import select_reasons
from botsift.decision.drift import DriftReason
from botsift.decision.policy import WithheldReason
from botsift.decision.verdicts import AbstentionReason, decide_verdicts
from botsift.features.steps import COLUMN_TYPES
from botsift.features.table import Features
from botsift.report.drift import DRIFT_TEMPLATES, WITHHELD_PHRASES
from botsift.report.reasons import (
    ABSTENTION_PHRASES,
    describe_abstentions,
    describe_reasons,
    join_reasons,
)


def test_verdict_requires_score_strictly_beyond_threshold():
    decisions = decide_verdicts(np.array([-3, -2, 0, 1, 1.5, np.nan]), -2, 1, {})
    assert decisions.verdicts.to_list() == ["human", "unsure", "unsure", "unsure", "bot", "unsure"]
    assert decisions.count_verdicts() == {"bot": 1, "human": 1, "unsure": 4}


def test_label_overrides_guards_and_guards_override_score():
    guards = {
        AbstentionReason.OUTLIER: np.array([True, True, True, True, False]),
        AbstentionReason.INSUFFICIENT_DATA: np.array([True, True, True, False, False]),
    }
    labels = np.array([0, 1, np.nan, np.nan, np.nan])
    decisions = decide_verdicts(np.array([9.0, 0, 9, 9, 9]), -2, 2, guards, labels)
    assert decisions.to_frame().select("verdict", "abstention_reason").rows() == [
        ("human", None),
        ("bot", None),
        ("unsure", "insufficient_data"),
        ("unsure", "outlier"),
        ("bot", None),
    ]


def test_abstention_text_has_enough_decimals_to_order_values():
    decisions = decide_verdicts(
        logit([0.71, 0.9612, 0.5, 0.99, 0.5]),
        logit([0.08, 0.08, 0.0004, 0.08, 0.08]),
        logit([0.96, 0.963, 0.96, 0.96, 0.96]),
        {AbstentionReason.OUTLIER: np.arange(5) == 4},
    )
    assert describe_abstentions(decisions.to_frame()).to_list() == [
        "score 0.71 is between the human (0.08) and bot (0.96) thresholds",
        "score 0.961 is between the human (0.080) and bot (0.963) thresholds",
        "score 0.5000 is between the human (0.0004) and bot (0.9600) thresholds",
        None,
        "it is unlike the training data",
    ]


def test_abstention_text_is_null_without_abstentions():
    texts = describe_abstentions(decide_verdicts(np.array([9.0]), -2, 2, {}).to_frame())
    assert (texts.dtype, texts.to_list()) == (pl.String, [None])


def test_every_code_has_text():
    assert set(ABSTENTION_PHRASES) == set(AbstentionReason)
    assert set(DRIFT_TEMPLATES) == set(DriftReason)
    assert set(WITHHELD_PHRASES) == set(WithheldReason)


def test_first_reason_supports_predicted_class():
    attributions = pl.DataFrame(
        {
            "age": [-2.0, -2, 2, 2],
            "bio": [-1.0, -1, 1, 1],
            "names": [-0.9, 0, 0, 0],
            "followers": [0.3, 0, -0.2, 0],
        }
    )
    table = (
        pl.DataFrame(schema=COLUMN_TYPES).clear(4).with_columns(age_days=9.0, followers_count=5.0)
    )
    labels = np.array([np.nan, np.nan, np.nan, 0])
    codes = select_reasons(attributions, np.array([2.4, 2.4, -1, 3]), labels)
    reasons = describe_reasons(codes, Features(table, np.empty((2, 0))))
    assert pl.select(join_reasons(pl.lit(reasons))).to_series().str.split("; ").to_list() == [
        [
            "has 5 followers, which points to bot",
            "its age (9 days), which points to human",
            "its bio, which points to human",
        ],
        [
            "its evidence as a whole, which points to bot",
            "its age (9 days), which points to human",
            "its bio, which points to human",
        ],
        [
            "its follower count (5), which points to human",
            "is 9 days old, which points to bot",
            "its bio, which points to bot",
        ],
        ["your label, which points to human"],
    ]
