import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from stapes.errors import StapesError
from stapes.evaluation.measures.bootstrap import Bootstrap, Estimate
from stapes.evaluation.measures.metrics import Curve, roc_auc


@pytest.mark.parametrize("levels", [2, 7, 1000])
def test_measures_agree_with_their_definitions_despite_ties(levels):
    random = np.random.default_rng(levels)
    speech = random.random(500) < 0.4
    scores = np.floor((random.random(500) + speech / 2) / 1.5 * levels)
    ranks = mannwhitneyu(scores[speech], scores[~speech]).statistic
    assert roc_auc(speech, scores) == pytest.approx(ranks / speech.sum() / (~speech).sum())

    decisions = [scores >= threshold for threshold in np.unique(scores)]
    best_f1 = max(2 * (flag & speech).sum() / (flag.sum() + speech.sum()) for flag in decisions)
    least_rate = min(flag[~speech].mean() for flag in decisions if flag[speech].mean() >= 0.95)
    curve = Curve.from_scores(speech, scores)
    assert curve.best_f1() == pytest.approx(best_f1)
    assert Curve.from_scores(speech, scores).fpr_at_recall() == pytest.approx(least_rate)
    threshold = curve.threshold_at_recall(0.8)
    assert (scores[speech] >= threshold).mean() >= 0.8 > (scores[speech] > threshold).mean()


@pytest.mark.parametrize(
    ("labels", "scores", "message"),
    [([1, 1], [0.1, 0.2], "both"), ([0, 1], [0.1, np.nan], "finite"), ([0, 1], [0.1], "match")],
)
def test_meaningless_input_is_refused(labels, scores, message):
    with pytest.raises(StapesError, match=message):
        roc_auc(labels, scores)


@pytest.fixture
def uneven_files():
    random = np.random.default_rng(0)
    labels = random.random((12, 200)) < 0.5
    scores = random.normal(labels * random.uniform(0, 3, (12, 1))).astype(np.float32)
    return labels, scores, Bootstrap([str(index) for index in range(12)], seed=0)


def test_intervals_match_resampling_the_files_directly(uneven_files):
    labels, scores, bootstrap = uneven_files
    draws = np.random.default_rng(1).integers(12, size=(1000, 12))
    curves = [Curve.from_scores(labels[draw].ravel(), scores[draw].ravel()) for draw in draws]
    direct = np.array([(c.auc(), c.best_f1(), c.fpr_at_recall()) for c in curves]).T
    binned = bootstrap.curves(list(zip(labels, scores, strict=True)))
    for ours, theirs, slack in zip(binned, direct, (0.012, 0.012, 0.04), strict=True):
        expected = np.percentile(theirs, [2.5, 97.5])
        assert Estimate(0, ours).interval == pytest.approx(expected, abs=slack)


def test_pairing_resolves_a_gap_that_separate_intervals_hide(uneven_files):
    labels, scores, bootstrap = uneven_files
    worse, better = (
        Estimate(0, bootstrap.curves(list(zip(labels, values, strict=True)))[0])
        for values in (scores, scores + np.float32(0.1) * labels)
    )
    assert better.interval[0] < worse.interval[1]
    assert (better - worse).interval[0] > 0


def test_too_few_files_give_no_interval():
    estimate = Bootstrap(["a", "b"], seed=0).ratio([1, 2], [2, 10])
    assert (estimate.value, estimate.interval) == (0.25, None)
