"""The methods through `care_core.relabel`, on seeded Gaussian classes whose true labels are known."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from care_core import relabel
from care_core.errors import InputError
from tests.support import LONG_TAIL, blobs, corrupt


@pytest.mark.parametrize(("rate", "pairs"), [(0.2, False), (0.5, False), (0.3, True)])
def test_noise_is_removed_estimated_and_calibrated(rate, pairs):
    features, truth, _ = blobs(spread=1.4)
    labels = corrupt(truth, rate, pairs)
    result = relabel(labels, features)
    wrong = result.labels != truth
    assert wrong.mean() < rate / 8
    assert wrong[truth >= 5].mean() < (labels != truth)[truth >= 5].mean()
    assert wrong[result.actions == "relabel"].mean() < 0.05
    assert result.report.estimated_noise_rate == pytest.approx((labels != truth).mean(), abs=0.03)
    assert result.confidence.mean() == pytest.approx(1 - wrong.mean(), abs=0.03)
    assert result.frequencies[0] == [item.count_before for item in result.report.classes] == list(np.bincount(labels))
    assert result.frequencies[-1] == [item.count_after for item in result.report.classes]
    if pairs:
        assert (result.report.confused_pairs[0].given, result.report.confused_pairs[0].suggested) == ("1", "0")


@pytest.mark.parametrize("seed", [2, 4])
def test_a_useless_text_expert_does_not_hide_plain_clusters(seed):
    features, truth, _ = blobs((30, 30, 30), spread=0.1)
    labels = np.where(np.arange(90) % 30 < 3, (truth + 1) % 3, truth)
    result = relabel(labels, features, text_features=np.random.default_rng(seed).normal(size=(3, 32)))
    assert (result.labels == truth).all()


def wrong_after_human_mistakes(size, spread, care, seed, seen=32):
    """As given, returned and suggested. People err toward look-alike classes, and the encoder sees `seen` features."""
    features, truth, centres = blobs((size,) * 10, spread, seed)
    random, looks = np.random.default_rng(seed), (features @ centres.T - (centres**2).sum(1) / 2) / spread**2
    labels = (0.15 * looks + care * np.eye(10)[truth] + random.gumbel(size=looks.shape)).argmax(1)
    texts = centres + 0.3 * random.normal(size=centres.shape)
    result = relabel(labels, features[:, :seen], text_features=texts[:, :seen])
    return (labels != truth).mean(), (result.labels != truth).mean(), (result.suggested_labels != truth).mean()


def test_mistakes_that_gather_on_hard_items_are_found_in_a_small_dataset():
    before, after, suggested = np.transpose([wrong_after_human_mistakes(80, 1.4, 1, seed) for seed in range(6)])
    assert (suggested < before / 3).all()
    assert (after < before).all()  # Where a reading with little noise fits too, a suggestion waits for a review.
    assert after.mean() < before.mean() / 3


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("seen", [14, 16])
def test_weak_experts_do_not_make_such_labels_worse(seed, seen):
    before, after, _ = wrong_after_human_mistakes(300, 1.8, 3, seed, seen)
    assert after <= before


@pytest.mark.parametrize(("classes", "dims", "spread"), [(10, 4, 1.8), (10, 8, 1.8), (2, 8, 2), (3, 32, 4)])
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("named", [False, True])
def test_clean_labels_survive_experts_that_are_misled_alike(classes, dims, spread, seed, named):
    features, truth, centres = blobs((2000 // classes,) * classes, spread, seed, dims)
    assert (relabel(truth, features, text_features=centres if named else None).labels != truth).mean() <= 0.01


@pytest.mark.parametrize("dims", [2, 8])
def test_a_few_features_are_enough_where_the_classes_lie_apart(dims):
    truth = np.arange(600) % 3
    features = 8 * (np.eye(3, dims) - 1 / 3)[truth] + np.random.default_rng(0).normal(size=(600, dims))
    assert (relabel(corrupt(truth, 0.2), features).labels != truth).mean() < 0.02


@pytest.mark.parametrize("spread", [1, 2, 3, 5, 100])
@pytest.mark.parametrize("sizes", [LONG_TAIL, (300, 100)])
def test_clean_labels_survive_however_weak_the_features(spread, sizes):
    features, truth, _ = blobs(sizes, spread)
    assert (relabel(truth, features).labels != truth).mean() <= 0.01


@pytest.mark.parametrize("classes", [2, 3, 10])
@pytest.mark.parametrize("spread", [0.01, 1])
@pytest.mark.parametrize("rate", [0.1, 0.3])
def test_small_datasets_of_distinct_classes_are_cleaned_whole(classes, spread, rate):
    features, truth, _ = blobs((30,) * classes, spread, dims=256)
    assert (relabel(corrupt(truth, rate), features).labels == truth).all()


@pytest.mark.parametrize(("sizes", "dims"), [((300, 100), 4), ((20, 20), 4), ((380, 20), 256), ((500, 200, 60), 128)])
def test_useless_features_change_nothing(sizes, dims):
    features, truth, _ = blobs(sizes, 100, dims=dims)
    result = relabel(truth, features)
    assert (result.labels == truth).all()
    assert "tell these classes apart poorly" in " ".join(result.report.advice)
    assert result.report.estimated_noise_range[0] == 0


def test_weak_features_get_advice():
    features, truth, _ = blobs(spread=6)
    assert "tell these classes apart poorly" in " ".join(relabel(truth, features).report.advice)


def test_noise_in_one_class_alone():
    features, truth, _ = blobs()
    labels = np.where((truth == 1) & (np.arange(len(truth)) % 3 == 0), 2, truth)
    result = relabel(labels, features)
    assert (result.labels != truth).sum() <= 2
    assert "drop" not in result.actions
    rates = [item.estimated_noise_rate for item in result.report.classes]
    assert rates == pytest.approx([0, 0, (truth[labels == 2] != 2).mean(), 0, 0, 0, 0, 0], abs=0.03)


def test_mistakes_that_gather_on_hard_images():
    features, truth, centres = blobs((400,) * 5, spread=1.9)
    logits = (features @ centres.T - 0.5 * (centres**2).sum(1)) / 1.9**2
    chances = softmax(0.3 * logits[:, None] + 2.5 * np.eye(5), axis=2)  # [image, true, given]
    rows = np.arange(len(truth))
    labels = (np.log(chances[rows, truth]) + np.random.default_rng(1).gumbel(size=logits.shape)).argmax(1)
    best_possible = (softmax(logits, axis=1) * chances[rows, :, labels]).argmax(1)
    result = relabel(labels, features)
    assert result.report.estimated_noise_rate == pytest.approx((labels != truth).mean(), abs=0.03)
    assert (result.labels != truth).mean() < min((labels != truth).mean(), (best_possible != truth).mean() + 0.015)


def test_useless_experts_get_no_weight():
    features, truth, centres = blobs(spread=1.5)
    random = np.random.default_rng(2)
    views = {"good": features, "bad": random.normal(size=features.shape)}
    report = relabel(corrupt(truth, 0.2), views, text_features={"bad": random.normal(size=centres.shape)}).report
    assert max(report.expert_weights["linear bad"], report.expert_weights["text bad"]) < 0.2
    assert report.expert_weights["linear good"] > 1
    assert "descriptions" in " ".join(report.advice)


def test_predictions_alone_with_named_classes():
    features, truth, centres = blobs()
    names = np.array(list("hgfedcba"))
    predictions = torch.tensor(features @ centres.T - 0.5 * (centres**2).sum(1)).softmax(1)
    result = relabel(list(names[corrupt(truth, 0.3)]), predictions=predictions, classes=list(names))
    assert (result.labels != names[truth]).mean() < 0.01


# Under `rankwise`, a wrong label inside an expert's top K takes its whole mass, and here K is half the classes.
@pytest.mark.parametrize(("rule", "left"), [("rankwise", 0.25), ("equations", 0.05)])
def test_the_papers_method(rule, left):
    features, truth, centres = blobs()
    result = relabel(corrupt(truth, 0.4), features, text_features=centres, method="care", rule=rule)
    assert (result.labels != truth).mean() < left
    assert len(result.frequencies) == 21


def test_thirty_images_in_two_classes():
    features, truth, _ = blobs((15, 15))
    assert (relabel(truth, features).labels == truth).all()
    labels = truth.copy()
    labels[[0, 1, 20, 21]] ^= 1
    result = relabel(labels, features)
    assert (result.labels == truth)[labels == truth].all()
    assert ((result.labels == truth) | (result.actions == "review")).all()
    assert "evidence is thin" in result.report.advice[0]


def test_classes_of_one_image_are_kept_amid_noise():
    features, truth, _ = blobs((200, 200, 1, 1))
    result = relabel(np.concatenate([corrupt(truth[:400], 0.3), [2, 3]]), features)
    assert list(result.labels[400:]) == [2, 3]
    assert "too thin to judge 2 images of '2', '3'" in result.report.advice[0]


def test_a_group_cannot_vouch_for_its_own_wrong_label():
    features, truth, _ = blobs((200, 200, 200))
    random = np.random.default_rng(3)
    video = features[0] + random.normal(size=32) + 0.3 * random.normal(size=(25, 32))
    features, labels = np.concatenate([features, video]), np.concatenate([corrupt(truth, 0.15), [1] * 25])
    alone, grouped = (relabel(labels, features, groups=ids) for ids in (None, [None] * 600 + ["video"] * 25))
    assert (grouped.labels[600:] == 0).all()
    assert grouped.probabilities[600:, 0].mean() > alone.probabilities[600:, 0].mean()


def test_unlabelled_images_get_labels_from_verified_ones_only_where_likely():
    features, truth, _ = blobs((100,) * 4)
    known = np.arange(400) % 5 == 0
    features[1] = features[known].mean(0)
    result = relabel(np.where(known, truth, -1), features, verified=known)
    assert (result.labels == truth).mean() > 0.98
    assert ((result.labels == -1) == (result.confidence <= 0.5)).all()
    assert result.report.newly_labelled == (result.labels[~known] != -1).sum()


def test_test_labels_teach_nothing():
    features, truth, _ = blobs()
    test = np.arange(len(truth)) % 4 == 0
    labels, splits = corrupt(truth, 0.3), np.where(test, "test", "train")
    first, second = (relabel(np.where(test, other, labels), features, splits=splits) for other in (truth, 0))
    assert np.array_equal(first.probabilities[~test], second.probabilities[~test])


@settings(max_examples=20)
@given(
    sizes=st.lists(st.sampled_from([1, 2, 5, 30]), min_size=2, max_size=4),
    seed=st.integers(0, 1000),
    spread=st.sampled_from([0, 1, 5]),
    group_count=st.sampled_from([1, 3, 1000]),
    method=st.sampled_from(["calibrated", "care", "ibc"]),
    min_confidence=st.sampled_from([0, 0.9]),
    suggest_only=st.booleans(),
)
def test_the_users_rules_always_hold(sizes, seed, spread, group_count, method, min_confidence, suggest_only):
    features, truth, centres = blobs(sizes, spread, seed)
    random, count = np.random.default_rng(seed), len(truth)
    labels, train = np.where(random.random(count) < 0.1, -1, corrupt(truth, 0.2, seed=seed)), random.random(count) < 0.8
    labels[[0, -1]], train[[0, -1]] = (0, 1), True
    verified = (random.random(count) < 0.2) & (labels >= 0)

    def run():
        return relabel(
            labels,
            features,
            text_features=centres,
            classes=range(len(sizes)),
            splits=np.where(train, "train", "validation"),
            verified=verified,
            groups=np.random.default_rng(seed).integers(group_count, size=count),
            protected_classes=[0],
            **{"method": method, "epochs": 3, "min_confidence": min_confidence, "suggest_only": suggest_only},
        )

    result = run()
    changed = result.labels != labels
    assert not (
        changed & (verified | ~train | (labels == 0) | (result.confidence < min_confidence) | suggest_only)
    ).any()
    assert (result.labels == result.suggested_labels)[changed].all()
    assert (result.suggested_labels == labels)[result.actions == "keep"].all()
    assert changed[result.actions == "relabel"].all()
    assert ((result.confidence >= 0) & (result.confidence <= 1)).all()
    assert result.probabilities.sum(1) == pytest.approx(1, abs=1e-4)
    assert np.array_equal(run().probabilities, result.probabilities)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "Pass `features`"),
        ({"features": np.ones((3, 2))}, "with 4 rows"),
        ({"features": np.full((4, 2), np.nan)}, "NaN"),
        ({"predictions": np.full((4, 2), 3.0)}, "softmax"),
        ({"predictions": np.full((4, 4), 0.25)}, "4 columns for 2 classes"),
        ({"features": np.eye(4), "classes": ["a", "c"]}, "lacks the labels 'b'"),
        ({"features": np.eye(4), "verified": [0, 1, 2, 3]}, "boolean"),
        ({"features": np.eye(4), "splits": ["train", "train", "val", "val"]}, "not 'val'"),
        ({"features": np.eye(4), "splits": ["train", "train", "test", "test"]}, "two classes"),
        ({"features": np.eye(4), "method": "care"}, "needs text features"),
        ({"features": np.eye(4), "preset": "best"}, "applies to images"),
    ],
)
def test_bad_arrays(arguments, words):
    with pytest.raises(InputError, match=words):
        relabel(["a", "a", "b", "b"], **arguments)
