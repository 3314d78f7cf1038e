import numpy as np
import pytest
from calibration_samples import sample_calibration_scores, sample_log_odds

from botsift.decision.policy import WithheldReason, check_prevalence
from botsift.decision.prevalence import PrevalenceEstimate, StratumScores, estimate_prevalence
from botsift.decision.score_histograms import CalibrationScores


def test_prevalence_is_corrected_and_interval_covers():
    rng = np.random.default_rng(0)
    estimates = []
    for _ in range(100):
        bots = sample_log_odds(rng, 100, is_bot=True)
        humans = sample_log_odds(rng, 900, is_bot=False)
        stratum = StratumScores(np.hstack([bots, humans]), [sample_calibration_scores(rng, 500)])
        estimates.append(estimate_prevalence([stratum]))
    # The uncorrected fraction of positive scores is 0.23.
    assert np.mean([result.estimate for result in estimates]) == pytest.approx(0.1, abs=0.01)
    assert sum(result.low < 0.1 < result.high for result in estimates) >= 90


def test_interval_allows_for_sample_size_and_unscored_accounts():
    calibration = sample_calibration_scores(np.random.default_rng(0), 500)
    only_humans = StratumScores(np.full(100, -9), [calibration])
    assert estimate_prevalence([only_humans]).high == pytest.approx(0.03)
    assert estimate_prevalence([only_humans], unscored_count=25).high > 0.2


def test_uninformative_scores_give_no_estimate():
    scores = sample_calibration_scores(np.random.default_rng(0), 500)
    inseparable = CalibrationScores(scores.humans, scores.humans)
    assert estimate_prevalence([]) is None
    assert estimate_prevalence([StratumScores(scores.bots, [inseparable])]) is None


def test_interval_covers_when_strata_share_calibration_accounts():
    rng, covered_count = np.random.default_rng(0), 0
    for _ in range(100):
        human_noise, bot_noise = np.sort(rng.normal(size=(2, 100)))
        strata = []
        for mean, bot_count in ((0.6, 700), (0.8, 300), (1.0, 150), (1.2, 50)):
            bots = rng.normal(mean, size=bot_count)
            humans = rng.normal(-mean, size=1000 - bot_count)
            calibration = CalibrationScores(human_noise - mean, bot_noise + mean)
            strata.append(StratumScores(np.hstack([bots, humans]), [calibration]))
        prevalence = estimate_prevalence(strata)
        covered_count += prevalence.low < 0.3 < prevalence.high
    assert covered_count >= 92


def test_interval_covers_when_stratum_depends_on_class():
    """Only the highest-scoring bots have no posts, so that stratum's rates do not apply to them."""
    rng, covered_count = np.random.default_rng(0), 0
    for _ in range(50):
        bots = sample_log_odds(rng, 1000, is_bot=True)
        humans = sample_log_odds(rng, 1000, is_bot=False)
        without_posts = StratumScores(bots[500:], [sample_calibration_scores(rng, 1000, 0.5)])
        with_posts = StratumScores(
            np.hstack([bots[:500], humans]), [sample_calibration_scores(rng, 1000)]
        )
        prevalence = estimate_prevalence([without_posts, with_posts])
        covered_count += prevalence.low < 0.5 < prevalence.high
    assert covered_count >= 47


@pytest.mark.parametrize(
    ("label", "label_count", "is_withheld"),
    [(1, 4, False), (1, 6, True), (0, 6, False), (0, 8, True)],
)
def test_estimate_is_withheld_if_labels_exclude_interval(label, label_count, is_withheld):
    estimate = PrevalenceEstimate(0.4, 0.3, 0.5)
    labels = np.where(np.arange(10) < label_count, label, np.nan)
    expected = WithheldReason.CONTRADICTED_BY_LABELS if is_withheld else estimate
    assert check_prevalence(estimate, labels) == expected
