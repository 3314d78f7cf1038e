"""Combine the additive model's terms into one log-odds, in two tiers.

Behaviour (the counts, volume, templates and timing regularity) can lead to a "bot" verdict, and a
bio that declares automation can amplify it. Context (names, other words and style) varies between
languages and communities, so it only ranks the accounts that are below MAX_CONTEXT_LOG_ODDS.
"""

from collections.abc import Mapping

import numpy as np

from botsift.features.table import Floats

MAX_CONTEXT_LOG_ODDS = 2.4  # context moves no account across this value, in either direction
# Above that limit, with a margin: thresholds from other sources can be too low for a new one.
MIN_BOT_THRESHOLD = 2.55
MAX_LOG_ODDS = 3.6  # a probability of 97%: held-out sources support no more
MAX_DECLARATION_FACTOR = 4  # a declaration adds at most this multiple of the other behaviour
DECLARATION_WEIGHT = 1.5
# People and shops also run templated feeds, and the counts tell those from bots. Beside counts,
# automation has this weight, or its full weight less the discount if that is more.
AUTOMATION_WEIGHT_WITH_COUNTS = 0.25
AUTOMATION_DISCOUNT_WITH_COUNTS = 3.5  # log-odds
STYLE_WEIGHT_WITH_FULL_PROFILE = 0.4


def combine_terms(terms: Mapping[str, Floats]) -> Floats:
    """Return the log-odds from the `terms` that AdditiveDetector computes, by name."""
    has_counts, has_full_profile = terms["completeness"] >= 0.5, terms["completeness"] == 1
    # Each specialist detects one kind of bot, so a low value is no evidence of a human.
    automation = terms["templates"].clip(0) + terms["regularity"].clip(0)
    discounted_automation = np.maximum(
        np.where(has_counts, AUTOMATION_WEIGHT_WITH_COUNTS, 1) * automation,
        automation - AUTOMATION_DISCOUNT_WITH_COUNTS,
    )
    behaviour = terms["profile"] + terms["volume"].clip(0) + discounted_automation
    declaration = np.minimum(
        DECLARATION_WEIGHT * terms["declaration"], MAX_DECLARATION_FACTOR * behaviour.clip(0)
    )
    timeline_context = np.where(
        has_full_profile,
        STYLE_WEIGHT_WITH_FULL_PROFILE * terms["style"],
        terms["style"] + automation - discounted_automation,
    )
    text_context = terms["name"] + terms["bio"] - np.minimum(declaration, terms["declaration"])
    context = text_context + terms["details"] + timeline_context
    return _limit_log_odds(_add_context(behaviour + declaration, context))


def _add_context(behaviour: Floats, context: Floats) -> Floats:
    """Return `behaviour` plus `context`, whose effect vanishes at MAX_CONTEXT_LOG_ODDS."""
    margin = (MAX_CONTEXT_LOG_ODDS - behaviour).clip(0)
    increase = margin * np.tanh(context / margin.clip(1e-9))
    decrease = context * margin.clip(max=1)
    return np.asarray(behaviour + np.where(context > 0, increase, decrease))


def _limit_log_odds(log_odds: Floats) -> Floats:
    """Compress magnitudes above MAX_CONTEXT_LOG_ODDS toward MAX_LOG_ODDS, keeping their order."""
    headroom = MAX_LOG_ODDS - MAX_CONTEXT_LOG_ODDS
    excess = (abs(log_odds) - MAX_CONTEXT_LOG_ODDS).clip(0)
    return np.asarray(log_odds - np.sign(log_odds) * excess**2 / (excess + headroom))
