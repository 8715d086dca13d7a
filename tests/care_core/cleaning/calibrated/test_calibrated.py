"""What the default method does where it cannot be sure, and how answers and copies settle that."""

import numpy as np
import pytest
import torch

from care_core import relabel
from care_core.cleaning import constants
from care_core.cleaning.calibrated.changes import held_back
from care_core.cleaning.problem import Problem
from care_core.errors import InputError
from care_core.tensors.matrices import Probabilities
from tests.support import blobs, corrupt


def look_alike_labels():
    """Weak features, and labels that are wrong only where the features mislead too."""
    features, truth, centres = blobs((250,) * 4, spread=4)
    random, looks = np.random.default_rng(0), (features @ centres.T - (centres**2).sum(1) / 2) / 4**2
    return features, truth, (0.5 * looks + 1.2 * np.eye(4)[truth] + random.gumbel(size=looks.shape)).argmax(1)


@pytest.mark.parametrize("rate", [0, 0.25])
def test_clear_images_give_a_narrow_range_that_holds_the_truth(rate):
    features, truth, _ = blobs(spread=1.4)
    labels = corrupt(truth, rate)
    result = relabel(labels, features)
    report, (low, high) = result.report, result.report.estimated_noise_range
    assert low <= (labels != truth).mean() <= high < low + 0.06
    assert low <= report.estimated_noise_rate <= high
    least, most = report.estimated_remaining_noise_range
    assert least <= (result.labels != truth).mean() <= most
    assert not report.spot_check_advised
    assert "you can rely" in report.trust


def test_where_wrong_labels_pass_for_hard_images_it_says_so_and_does_no_harm():
    features, truth, labels = look_alike_labels()
    result = relabel(labels, features)
    low, high = result.report.estimated_noise_range
    assert high - low > 0.1
    assert result.report.spot_check_advised
    assert "Answer the spot check" in result.report.trust
    assert (result.labels != truth).mean() <= (labels != truth).mean()
    assert (result.labels != truth)[result.actions == "keep"].sum() <= 0.08 * (result.actions == "keep").sum()
    assert (result.actions[result.suggested_labels != result.labels] == "review").all()


def test_random_answers_settle_the_noise_but_verified_labels_do_not():
    features, truth, labels = look_alike_labels()
    asked = np.isin(np.arange(1000), np.random.default_rng(1).choice(1000, 100, replace=False))
    result = relabel(labels, features, answers=np.where(asked, truth, -1))
    low, high = result.report.estimated_noise_range
    assert result.report.answers == 100
    assert result.report.estimated_noise_rate == pytest.approx((labels != truth).mean(), abs=0.05)
    assert 0.1 < low < (labels != truth).mean() < high
    assert (result.labels == truth)[asked].all()
    assert (result.actions[asked] == np.where(labels == truth, "keep", "relabel")[asked]).all()
    assert (result.labels != truth)[~asked].mean() < (labels != truth)[~asked].mean()
    assert relabel(np.where(asked, truth, labels), features, verified=asked).report.answers == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"answers": ["a", None]}, "one value for each item"),
        ({"answers": ["c", None, None, None]}, "names 'c'"),
        ({"answers": [None, "a", None, None], "splits": ["train", "test", "train", "train"]}, "training items only"),
    ],
)
def test_bad_answers(arguments, words):
    with pytest.raises(InputError, match=words):
        relabel(["a", "a", "b", "b"], np.eye(4), **arguments)


def shots(spread):
    features, truth, _ = blobs((60, 40, 25, 15), spread)
    shown = np.repeat(np.arange(len(truth)), 6)
    return features[shown] + 0.02 * np.random.default_rng(2).normal(size=(len(shown), 32)), truth[shown], shown


@pytest.mark.parametrize("spread", [2, 6])
def test_copies_that_were_labelled_one_by_one_do_as_well_as_their_majority(spread):
    features, truth, shown = shots(spread)
    labels = corrupt(truth, 0.25)
    votes = np.eye(4)[labels].reshape(-1, 6, 4).sum(1)
    winners = (votes == votes.max(1, keepdims=True))[shown]
    by_majority = 1 - (winners[np.arange(len(truth)), truth] / winners.sum(1)).mean()
    result = relabel(labels, features)
    assert (result.labels != truth).mean() <= by_majority
    assert result.report.estimated_noise_rate == pytest.approx((labels != truth).mean(), abs=0.03)


def test_a_label_that_was_copied_with_its_file_counts_once():
    features, truth, shown = shots(1)
    labels = corrupt(truth, 0.25)[6 * shown]
    assert (relabel(labels, features).labels != truth).mean() < 0.02


def test_shots_that_only_look_alike_keep_the_labels_that_their_small_details_bear_out():
    features, _, _ = blobs((140,), spread=3)
    random, shown = np.random.default_rng(2), np.repeat(np.arange(140), 6)
    flawed = (random.random(840) < 0.2).astype(int)
    scenes = np.c_[features[shown] + 0.02 * random.normal(size=(840, 32)), 2 * flawed]
    result = relabel(flawed, scenes)
    assert next(one.count for one in result.report.audit if one.kind == "conflicting_duplicate") > 400
    assert (result.labels == flawed).all()


def test_copies_in_one_of_the_users_groups_do_not_vouch_for_each_other():
    features, truth, shown = shots(100)
    labels = corrupt(truth, 0.25)
    assert (relabel(labels, features, groups=shown).labels == labels).all()


def chances(rows):
    table = Probabilities.empty(torch.zeros(len(rows)), 2)
    table.set(torch.arange(len(rows)), torch.tensor([[1 - share, share] for share in rows]))
    return table


def problem(given):
    given = torch.tensor(given)
    return Problem(["rare", "common"], [], given, given >= 0, given < 0, torch.arange(len(given)))


def test_a_classs_changes_stop_where_the_least_noise_would_make_them_a_loss():
    given, likely = [0] * 8 + [1], [0.9, 0.9, 0.9, 0.9, 0, 0, 0, 0, 0.1]
    least = [0.9, 0.4, 0.3, 0.1, 0, 0, 0, 0, 0.8]
    assert held_back(problem(given), chances(likely), chances(least)).nonzero()[:, 0].tolist() == [3, 8]


def test_leaving_a_rare_class_takes_more_evidence_than_joining_it():
    given, likely = [0, 0, 0, 1] + [1] * 60, chances([0, 0, 0.7, 0.3] + [1] * 60)
    assert held_back(problem(given), likely, likely).nonzero()[:, 0].tolist() == [2]


def test_there_are_at_most_twenty_fitted_constants():
    assert len([name for name in vars(constants) if name.isupper()]) <= 20
