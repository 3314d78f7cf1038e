"""Reason codes and abstention reasons as text."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from botsift.bundle.store import Bundle
from botsift.decision.attributions import (
    ALL_FEATURES,
    USER_LABEL,
    compute_attributions,
    select_reasons,
)
from botsift.decision.calibration import to_probability
from botsift.decision.facts import filter_attributions_by_facts
from botsift.decision.verdicts import AbstentionReason
from botsift.evaluation.held_out import predict_member_log_odds
from botsift.features.table import NETWORK, Features, Floats, Rows
from botsift.features.timeline import MIN_TIMELINE_POSTS
from botsift.report.facts import describe_fact, format_count, format_percent

MIN_DECIMALS = 2
MAX_DECIMALS = 6

REASON_PHRASES = {
    "followers": "its follower count",
    "following": "how many it follows",
    "post_count": "how much it has posted",
    "likes": "how many posts it liked",
    "lists": "how many lists it is on",
    "age": "its age",
    "names": "its choice of name and handle",
    "bio": "its bio",
    "details": "whether it gives a location and a link",
    "status": "whether it is verified or protected",
    "settings": "how its profile is set up",
    "wording": "the wording of its posts",
    "sentiment": "the sentiment of its posts",
    "style": "its use of links, tags and emojis",
    "kinds": "its mix of posts, reposts and replies",
    "repetition": "how much it repeats itself",
    "rhythm": "its posting rhythm",
    "app": "the app that it posts from",
    NETWORK: "its follow network",
    ALL_FEATURES: "its evidence as a whole",
    USER_LABEL: "your label",
}
# The account's value, for the feature groups that one number represents.
REASON_VALUES = {
    "followers": format_count(pl.col("followers_count")),
    "following": format_count(pl.col("friends_count")),
    "post_count": format_count(pl.col("statuses_count"), "post"),
    "likes": format_count(pl.col("favourites_count")),
    "lists": format_count(pl.col("listed_count")),
    "age": format_count(pl.col("age_days"), "day"),
    "style": format_percent("link_fraction", "{} with a link"),
    "kinds": format_percent("reply_share", "{} replies"),
}
ABSTENTION_PHRASES: Mapping[str, str] = {
    AbstentionReason.LABEL_CONFLICT: "its labels conflict",
    AbstentionReason.LABELLED_UNSURE: "you could not tell",
    AbstentionReason.UNSUPPORTED_PLATFORM: "the model has no labels from its platform",
    AbstentionReason.INSUFFICIENT_DATA: (
        f"it has too little data: no profile counts, and under {MIN_TIMELINE_POSTS} posts"
    ),
    AbstentionReason.UNKNOWN_ERROR_RATES: "the model's error rates are not known for this input",
    AbstentionReason.OUTLIER: "it is unlike the training data",
    AbstentionReason.BETWEEN_THRESHOLDS: "its score is between the human and bot thresholds",
}


def describe_reasons(reason_codes: pl.DataFrame, features: Features) -> pl.Series:
    """Return for each account of `features` a list of structs of `words` and `effect`.

    `reason_codes` is the result of `select_reasons`. A reason for "bot" is a Fact if one holds.
    """
    parts = []
    for (code,), reasons in reason_codes.with_row_index().group_by("code"):
        words = pl.lit(REASON_PHRASES.get(code, code.replace("_", " ")))
        if (value := REASON_VALUES.get(code)) is not None:
            words = pl.concat_str(words, pl.format(" ({})", value), ignore_nulls=True)
        fact = pl.when(pl.col("effect") > 0).then(describe_fact(code))
        words = pl.coalesce(fact, words)
        columns = sorted(set(words.meta.root_names()) - {"effect"})
        if columns:
            reasons = reasons.hstack(features.table.select(columns)[reasons["row"]])
        reason = pl.struct(words=words, effect="effect")
        parts.append(reasons.select("index", "row", reasons=reason))
    described = pl.concat(parts).sort("index").set_sorted("row")
    return described.group_by("row", maintain_order=True).agg("reasons")["reasons"]


def join_reasons(reasons: pl.Expr) -> pl.Expr:
    """Return each list of `reasons` (from `describe_reasons`) as one text."""
    reason = pl.element().struct
    direction = pl.when(reason.field("effect") > 0).then(pl.lit("bot")).otherwise(pl.lit("human"))
    clause = pl.format("{}, which points to {}", reason.field("words"), direction)
    return reasons.list.eval(clause).list.join("; ")


def describe_abstentions(decisions: pl.DataFrame) -> pl.Series:
    """Return the `why_unsure` text of each row of `decisions` (from `Decisions.to_frame`)."""
    reasons = decisions["abstention_reason"]
    phrases = {str(reason): phrase for reason, phrase in ABSTENTION_PHRASES.items()}
    texts = reasons.replace_strict(phrases, return_dtype=pl.String).alias("why_unsure")

    is_between = reasons.eq_missing(AbstentionReason.BETWEEN_THRESHOLDS.value)
    log_odds = decisions.filter(is_between).select("human_threshold", "log_odds", "bot_threshold")
    probabilities = to_probability(log_odds.to_numpy().T)
    decimals = _choose_decimals(probabilities)
    human, score, bot = (_format_probabilities(values, decimals) for values in probabilities)
    template = "score {} is between the human ({}) and bot ({}) thresholds"
    between_texts = pl.select(pl.format(template, score, human, bot)).to_series()
    return texts.scatter(is_between.arg_true(), between_texts)


def explain_predictions(bundle: Bundle, features: Features, held_out: pl.DataFrame) -> pl.DataFrame:
    """Return `held_out` with `reasons` (structs of `words` and `effect`) and `why_unsure` text.

    `held_out` has rows of the training predictions of `bundle`.
    """
    rows = features.find_rows(held_out["id"])
    model_features = features.mask_except(bundle.policy.feature_names)
    member_log_odds = predict_member_log_odds(bundle.detector, model_features, rows)
    accounts = features.take(rows)
    attributions = compute_attributions(
        bundle.detector, bundle.policy, accounts, member_log_odds, held_out["stratum"].to_numpy()
    )
    if bundle.detector.is_general_purpose:
        attributions = filter_attributions_by_facts(attributions, accounts)
    reason_codes = select_reasons(attributions, held_out["log_odds"].to_numpy())
    return held_out.with_columns(
        describe_reasons(reason_codes, accounts), describe_abstentions(held_out)
    )


def _choose_decimals(probabilities: Floats) -> Rows:
    """Return for each column of `probabilities` the fewest decimals that keep its values distinct.

    The rows are ascending, and must also stay distinct from 0 and 1.
    """
    decimals = np.full(probabilities.shape[1], MAX_DECIMALS)
    for count in range(MAX_DECIMALS - 1, MIN_DECIMALS - 1, -1):
        human, score, bot = probabilities.round(count)
        decimals[(human > 0) & (human < score) & (score < bot) & (bot < 1)] = count
    return decimals


def _format_probabilities(probabilities: Floats, decimals: Rows) -> pl.Expr:
    scales = 10**decimals
    integer_part, fraction = np.divmod(np.rint(probabilities * scales).astype(np.int64), scales)
    fraction_digits = pl.lit(pl.Series(fraction)).cast(pl.String).str.zfill(pl.Series(decimals))
    return pl.format("{}.{}", pl.Series(integer_part), fraction_digits)
