import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from care_core import relabel
from care_core.cleaning.crowd.votes import Crowd
from care_core.errors import InputError
from tests.support import blobs, corrupt

FEATURES, TRUTH, _ = blobs(spread=2.6)
NAMES = ["clicker", "swapper", "good", "fair", "poor", "new"]


def team(each, seed=0):
    """`each` image goes to so many of them, and the last labels only 20."""
    random = np.random.default_rng(seed)
    swapped = np.array([1, 0, *range(2, 8)])[corrupt(TRUTH, 0.05, seed=2)]
    others = [corrupt(TRUTH, rate, seed=at + 3) for at, rate in enumerate((0.05, 0.2, 0.35))]
    votes = np.stack([random.integers(8, size=len(TRUTH)), swapped, *others], 1)
    votes = np.where(random.permuted(np.tile(np.arange(5), (len(TRUTH), 1)), axis=1) < each, votes, -1)
    return np.column_stack(
        [votes, np.where(np.arange(len(TRUTH)) % 50 == 7, TRUTH, -1) if each > 1 else votes[:, 0] * 0 - 1]
    )


def accuracies(votes):
    return {name: (own == TRUTH)[own >= 0].mean() for name, own in zip(NAMES, votes.T, strict=True) if (own >= 0).any()}


def test_annotators_are_weighed_and_ranked():
    votes = team(2)
    result = relabel(votes, FEATURES, annotators=NAMES)
    majority = np.array([pd.Series(row[row >= 0]).mode()[0] for row in votes])
    assert (result.labels != TRUTH).mean() < 0.7 * (relabel(majority, FEATURES).labels != TRUTH).mean()
    found, true = {one.name: one for one in result.report.annotators}, accuracies(votes)
    assert [name for name in found if name != "new"] == ["good", "fair", "poor", "swapper", "clicker"]
    assert max(abs(found[name].accuracy - true[name]) for name in NAMES[:5]) < 0.03
    assert [name for name, one in found.items() if one.guesses] == ["clicker"]
    habits = {
        (name, pair.suggested, pair.given) for name, one in found.items() for pair in one.confusions if pair.habit
    }
    assert habits == {("swapper", "0", "1"), ("swapper", "1", "0")}
    assert found["new"].range[0] < found["new"].accuracy < 0.98
    assert np.ptp(found["new"].range) > 2 * np.ptp(found["good"].range)


def test_one_label_for_each_image_gives_the_same_result_and_still_scores_the_annotators():
    votes, (features, *_) = team(1), blobs(spread=1.5)
    named, plain = (
        relabel(pd.DataFrame(votes, columns=NAMES).replace(-1, np.nan), features),
        relabel(votes.max(1), features),
    )
    assert (named.labels.tolist(), named.confidence.tolist()) == (plain.labels.tolist(), plain.confidence.tolist())
    true = accuracies(votes)
    assert {one.name: one.accuracy for one in named.report.annotators} == pytest.approx(true, abs=0.04)


def test_votes_that_only_repeat_each_other_count_as_one():
    noisy = corrupt(TRUTH, 0.2)
    once, thrice = (relabel(labels, FEATURES).labels for labels in (noisy, np.stack([noisy] * 3, 1)))
    assert (thrice != TRUTH).mean() < (once != TRUTH).mean() + 0.02 < 0.17


def test_clean_votes_stay_and_answers_and_copies_go_with_votes():
    assert relabel(np.stack([TRUTH] * 2, 1), FEATURES).report.changed == 0
    answers = np.where(np.arange(len(TRUTH)) % 10 == 5, TRUTH, -1)
    rows = np.concatenate([np.arange(len(TRUTH)), np.arange(100)])
    result = relabel(
        team(3)[rows],
        FEATURES[rows],
        answers=[*answers, *[-1] * 100],
        splits=["train"] * 1000 + ["test"] * (len(rows) - 1000),
    )
    assert (result.labels != TRUTH[rows])[:1000].mean() < 0.05


def test_names_missing_votes_and_bad_input():
    table = [["cat", None], ["dog", "dog"], ["", np.nan], ["cat", "dog"]]
    assert relabel(table, np.eye(4), suggest_only=True).labels.tolist() == ["cat", "dog", None, "cat"]
    with pytest.raises(InputError, match="2 different names"):
        relabel(table, np.eye(4), annotators=["a", "a"])
    with pytest.raises(InputError, match="must then be a table"):
        relabel([0, 1], np.eye(2), annotators=["a"])


@given(st.lists(st.integers(0, 3), min_size=1, max_size=80))
def test_thinning_keeps_each_labels_share(labels):
    labels = torch.tensor(labels)
    kept = Crowd(0 * labels, labels, 0 * labels, []).thinned(12).labels
    assert len(kept) == min(12, len(labels))
    assert (kept.bincount(minlength=4) - labels.bincount(minlength=4) * len(kept) / len(labels)).abs().max() <= 1
