"""Loss functions of [accounts, 2] logits and [accounts] labels."""

from torch import Tensor
from torch.nn.functional import cross_entropy

# Keeps the gradient finite at p = 1 when the exponent is below 1.
MIN_ERROR_PROBABILITY = 1e-12


def compute_focal_loss(
    logits: Tensor, labels: Tensor, bot_weight: float, exponent: float
) -> Tensor:
    """Return the mean of -α (1 - p)^`exponent` log p (ResGAT-FiLM, eq. 17).

    p is the probability of the true class; α is `bot_weight` for bots, else 1 - `bot_weight`.
    """
    log_loss = cross_entropy(logits, labels, reduction="none")
    alpha = labels * bot_weight + (1 - labels) * (1 - bot_weight)
    error_probability = (-(-log_loss).expm1()).clamp(min=MIN_ERROR_PROBABILITY)
    return (alpha * error_probability**exponent * log_loss).mean()
