"""The signals of coordination, and the significance thresholds that apply to all of them."""

import math
from typing import Literal

type ShareSignal = Literal["repost", "link", "hashtags", "text"]
type Signal = ShareSignal | Literal["burst", "dna", "created"]

SHARE_SIGNALS: tuple[ShareSignal, ...] = ("repost", "link", "hashtags", "text")
SIGNALS: tuple[Signal, ...] = (*SHARE_SIGNALS, "burst", "dna", "created")

# A score is a negative log-likelihood under a null model, corrected for multiple comparisons.
MIN_CLUSTER_SCORE = math.log(1000)
MIN_MEMBER_SCORE = math.log(20)
