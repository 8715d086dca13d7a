from dataclasses import replace

import pytest
import torch
from hypothesis import given as for_any
from hypothesis import settings
from hypothesis import strategies as st
from torch.nn.functional import normalize

from care_core.cleaning.problem import UNLABELLED, Problem
from care_core.cleaning.tags import MOST_CELLS, MOST_TAGS, check_size, clean_tags, fit_tagger, fitting
from care_core.cleaning.tags.changes import safe
from care_core.cleaning.tags.experts import score
from care_core.cleaning.tags.labels import Labels
from care_core.errors import LimitError
from care_core.tensors.views import View

SHARES = (0.4, 0.3, 0.2, 0.1, 0.05)


def draw(*shape, seed=0):
    return torch.rand(shape, generator=torch.Generator().manual_seed(seed))


def posed(truth, blur=0.15, seed=0):
    """Each tag adds a direction of its own to the image's features."""
    random, (count, tags) = torch.Generator().manual_seed(seed), truth.shape
    features = truth.float() @ torch.eye(tags, 24) + blur * torch.randn(count, 24, generator=random) + 0.5
    everywhere, classes = torch.ones(count, dtype=torch.bool), [f"tag {number}" for number in range(tags)]
    labels, groups = torch.zeros(count, dtype=torch.long), torch.arange(count)
    return Problem(classes, [View("v", normalize(features))], labels, everywhere, ~everywhere, groups)


def tag_sets(count=600, shares=SHARES):
    return draw(count, len(shares), seed=100) < torch.tensor(shares)


def noisy(truth, missing=0.2, false=0.02):
    luck = draw(*truth.shape, seed=200)
    return torch.where(truth, luck >= missing, luck < false)


def clean(problem, given, **more):
    return clean_tags(problem, given, 0, lambda _: None, **more)


def test_it_mends_most_tags_and_finds_both_rates():
    truth, counts = tag_sets(), []
    estimate = clean_tags(posed(truth), given := noisy(truth), 0, counts.append)
    assert (estimate.chosen != truth).sum() < 0.2 * (given != truth).sum()
    assert estimate.missing_rates.mean() == pytest.approx(0.2, abs=0.05)
    assert estimate.false_rates.mean() == pytest.approx(0.02, abs=0.01)
    assert estimate.noise_range[0] < (given != truth).any(1).float().mean() < estimate.noise_range[1]
    assert torch.equal(counts[-1], estimate.chosen.sum(0))
    assert torch.equal(clean(posed(truth), given).probabilities, estimate.probabilities)


@pytest.mark.parametrize("cells", [2**20, 5 * 1000])
def test_probabilities_are_calibrated_whether_or_not_the_fit_takes_a_sample(cells, monkeypatch):
    monkeypatch.setattr(fitting, "FITTED_CELLS", cells)
    truth = tag_sets(2000)
    estimate = clean(posed(truth, blur=0.3), noisy(truth))
    chances = estimate.probabilities.flatten()
    gaps = (5 * chances).long().clamp(max=4).bincount(chances - truth.flatten().float())
    assert gaps.abs().sum() / len(chances) < 0.015
    assert estimate.missing_rates.mean() == pytest.approx(0.2, abs=0.06)


@pytest.mark.parametrize("blur", [0.15, 0.4, 1, 100])
def test_clean_tags_stay_however_hard_the_images_are(blur):
    truth = tag_sets(shares=(*SHARES, 0.01, 0.004))
    assert torch.equal(clean(posed(truth, blur), truth).chosen, truth)


def test_tags_that_only_usually_go_together_are_not_completed():
    truth = tag_sets()
    truth[:, 1] = truth[:, 0] & (draw(600) < 0.8)
    assert torch.equal(clean(posed(truth, blur=100), truth).chosen, truth)


def test_a_tag_that_the_images_hide_is_found_from_the_one_that_it_goes_with():
    truth = tag_sets(1500)
    truth[:, 4] = truth[:, 2]
    problem = posed(truth * torch.tensor([1, 1, 0.3, 1, 0]))
    estimate = clean(problem, given := noisy(truth, false=0))
    assert estimate.suggested[given[:, 2] & ~given[:, 4], 4].float().mean() > 0.7


def test_a_rare_clean_tag_survives_among_noisy_ones():
    truth = tag_sets(shares=(*SHARES, 0))
    truth[:2, -1] = True
    given = noisy(truth, false=0.05)
    given[:, -1] = truth[:, -1]
    estimate = clean(posed(truth), given)
    assert torch.equal(estimate.chosen[:, -1], truth[:, -1])
    assert any("'tag 5'" in sentence for sentence in estimate.advice)


def test_held_out_and_untagged_images_get_tags_and_teach_nothing():
    truth = tag_sets()
    problem, given = posed(truth), noisy(truth)
    problem = replace(
        problem, train=problem.rows >= 50, given=problem.given.masked_fill(problem.rows >= 550, UNLABELLED)
    )
    given[550:] = False
    estimate, other = clean(problem, given), clean(problem, given ^ ~problem.train[:, None])
    assert torch.equal(estimate.probabilities[50:], other.probabilities[50:])
    for rows in (slice(50), slice(550, None)):
        assert (estimate.chosen != truth)[rows].float().mean() < 0.03


def test_a_decision_does_not_change_the_word_on_its_own_image():
    truth = tag_sets()
    problem, uploaded = posed(truth), noisy(truth)
    decided, given = problem.rows == 7, uploaded.clone()
    given[7] = ~truth[7]
    after = clean(replace(problem, verified=decided, reviewed=decided), given, uploaded=uploaded)
    assert torch.allclose(after.probabilities[7], clean(problem, uploaded).probabilities[7], atol=0.02)


def test_a_spot_check_shows_the_rates_where_the_images_cannot():
    truth = tag_sets()
    problem, uploaded = posed(truth, blur=100), noisy(truth, missing=0.4)
    asked = problem.rows < 150
    checked = replace(problem, verified=asked, reviewed=asked, answered=asked)
    estimate = clean(checked, torch.where(asked[:, None], truth, uploaded), uploaded=uploaded)
    assert estimate.missing_rates.mean() == pytest.approx(0.4, abs=0.1)


@pytest.mark.parametrize("groups", [3, 20])
def test_no_expert_of_the_image_sees_its_groups_tags(groups):
    truth = tag_sets(200)
    problem = replace(posed(truth), groups=torch.arange(200) % groups)
    inside, others = problem.groups == 0, truth.clone()
    others[inside] = truth[inside].roll(1, 0)  # The tags' frequencies stay.
    before, after = (score(problem, Labels.of(problem, one, one), 0)[0] for one in (truth, others))
    for name, scores in before.items():  # Each tag's scores are standardised, and that alone may differ.
        for pair in torch.stack([scores[inside], after[name][inside]]).permute(2, 0, 1):
            assert pair.argsort().argsort().corrcoef()[0, 1] > 0.9999


@settings(max_examples=15, deadline=None, derandomize=True)
@for_any(st.integers(1, 40), st.integers(1, 4), st.sampled_from([0, 0.3, 1]), st.integers(1, 40), st.integers(0, 99))
def test_any_small_dataset_gets_a_sound_estimate_and_tagger(count, tags, share, groups, seed):
    given = draw(count, tags, seed=seed) < share
    problem = posed(given, blur=1, seed=seed)
    luck = draw(3, count, seed=seed + 1)
    labels = problem.given.masked_fill(luck[0] < 0.2, UNLABELLED)
    train = (luck[1] < 0.8) | (problem.rows == 0)
    problem = replace(problem, given=labels, train=train, verified=luck[2] < 0.2, groups=problem.rows % groups)
    estimate, tagged = clean(problem, given & (labels >= 0)[:, None]), labels >= 0
    assert ((estimate.probabilities >= 0) & (estimate.probabilities <= 1)).all()
    assert 0 <= estimate.noise_range[0] <= estimate.noise_rate <= estimate.noise_range[1] <= 1
    assert torch.equal(estimate.chosen[tagged], given[tagged])
    assert all(part.isfinite().all() for part in fit_tagger(problem, problem.rows, estimate.probabilities))


def test_changes_are_made_best_first_while_they_gain_in_sum():
    chances = torch.tensor([[0.1, 0.9, 0.3, 0.99], [0.45, 0.4, 0.2, 0.99]]).T
    proposed = torch.tensor([[True, True, True, False]] * 2).T
    assert safe(proposed, chances).T.tolist() == [[False, True, True, False], [False] * 4]
    assert safe(proposed, chances, most_broken=0.5)[:, 0].tolist() == [False, True, False, False]


def test_the_tagger_is_calibrated_on_new_images():
    truth = tag_sets(3000)
    problem = posed(truth, blur=0.4)
    rows = problem.rows[:500].flip(0)
    weights, bias = fit_tagger(problem, rows, truth[rows].float())
    chances, true = (problem.joined(problem.rows[500:]) @ weights.T + bias).sigmoid().flatten(), truth[500:].flatten()
    assert (5 * chances).long().bincount(chances - true.float()).abs().sum() / len(chances) < 0.02
    assert ((chances > 0.5) == true).float().mean() > 0.88


def test_the_limit():
    check_size(MOST_CELLS // 100, 100)
    for size in ((MOST_CELLS // 100 + 1, 100), (10, MOST_TAGS + 1)):
        with pytest.raises(LimitError, match="past the limit"):
            check_size(*size)
