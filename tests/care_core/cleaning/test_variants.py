"""The options of `care`, the `ibc` method, and scoring against a truth file."""

import numpy as np
import pytest
import torch
from scipy.special import softmax

from care_core import relabel
from care_core.cleaning import ibc
from care_core.cleaning.care.consensus import accumulate, class_adaptive_k
from care_core.errors import InputError
from care_core.reports.evaluation import scores
from care_core.schemas.config import JobConfig
from care_core.tensors.frequencies import shots
from tests.support import blobs, corrupt

FEATURES, TRUTH, CENTRES = blobs([100] * 10 + [30] * 10)
LABELS = corrupt(TRUTH, 0.3)


def care(**options):
    return relabel(LABELS, FEATURES, method="care", **{"text_features": CENTRES} | options).labels


@pytest.mark.parametrize("rule", ["rankwise", "equations"])
@pytest.mark.parametrize("experts", [["base"], ["base", "text"], ["base", "image"]])
def test_one_expert_cannot_outvote_a_full_base_weight(experts, rule):
    assert (care(experts=experts, rule=rule) == LABELS).all()


@pytest.mark.parametrize(
    "options",
    [
        {"experts": ["base", "text"], "base_weight": 0.5},
        {"experts": ["base", "image"], "base_weight": 0.5},
        {"experts": ["text"]},
        {"loss": "plain"},
        {"k_form": "constant", "k_values": [1]},
        {"text_features": None, "predictions": softmax(FEATURES @ CENTRES.T, axis=1)},
        {"text_features": None, "class_vectors": np.random.default_rng(5).normal(size=(20, 50))},
    ],
    ids=lambda options: " ".join(options),
)
def test_variants_halve_the_noise(options):
    assert (care(**options) != TRUTH).mean() < 0.15


def test_an_image_expert_of_another_family():
    other = blobs([100] * 10 + [30] * 10, seed=7, dims=48)[0]
    result = relabel(LABELS, {"other": other, "clip": FEATURES}, text_features={"clip": CENTRES}, method="care")
    assert (result.labels != TRUTH).mean() < 0.15


def test_a_lower_base_weight_applies_once():
    table = torch.tensor([[1.0, 0]])
    accumulate(table, [], torch.tensor([0]), torch.tensor([1]), "equations", 0.5)
    assert table.tolist() == [[1.5, 0]]


@pytest.mark.parametrize(
    ("form", "values", "expected"),
    [
        ("log", [], [6, 5, 1]),
        ("linear", [], [9, 5, 1]),
        ("linear", [5, 3], [5, 4, 3]),
        ("step", [], [8, 4, 2]),
        ("constant", [99], [10] * 3),
    ],
)
def test_forms_of_k(form, values, expected):
    counts = torch.tensor([501] * 6 + [251] * 8 + [1] * 6)
    assert class_adaptive_k(counts, form, values)[[0, 10, 19]].tolist() == expected


def test_the_papers_recipe_fills_in_what_is_not_set():
    paper = JobConfig(recipe="paper")
    assert (paper.method, paper.tuning, paper.encoder_names) == (
        "care",
        "adaptformer",
        ["open_clip:ViT-B-16-quickgelu/openai"],
    )
    assert (
        JobConfig(recipe="paper", tuning="head", preset="best").encoder_names == JobConfig(method="care").encoder_names
    )
    for config in (paper, JobConfig(method="ibc"), JobConfig(recipe="paper", preset="fast")):
        assert JobConfig(**config.model_dump()) == config


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"base_weight": 0.5}, "only the method care"),
        ({"method": "care", "k_form": "step", "k_values": [1]}, "takes 3"),
    ],
)
def test_options_that_do_not_go_together(options, words):
    with pytest.raises(InputError, match=words):
        JobConfig.checked(**options)


def test_ibc_halves_the_noise():
    result = relabel(LABELS, FEATURES, method="ibc")
    assert (result.labels != TRUTH).mean() < 0.15
    assert len(result.frequencies) == 41


def test_ibc_splits_each_class_on_its_own_scale():
    near, far = torch.linspace(0.1, 0.2, 20), torch.linspace(0.7, 0.8, 10)
    distances = torch.cat([near, far, near + 0.6, far + 0.6, far[:2]])
    clean = ibc.split(distances, torch.tensor([0] * 30 + [1] * 30 + [2] * 2))
    assert clean.tolist() == ([True] * 20 + [False] * 10) * 2 + [True] * 2


def test_ibc_soft_labels():
    hard = torch.eye(10)[:1]
    nearest_are_0_3_4 = torch.tensor([[0.9, 0, 0, 0.8, 0.7, 0, 0, 0, 0, 0]])
    head, medium, tail = ibc.soft_labels(hard, nearest_are_0_3_4, shots(torch.arange(10, 0, -1)))[:, 0].tolist()
    assert head == tail == hard[0].tolist()
    assert medium == pytest.approx([0.8, 0, 0, 0.1, 0.1, 0, 0, 0, 0, 0])


def test_scores_agree_with_scikit_learn():
    from sklearn.metrics import f1_score

    found = scores(torch.tensor(LABELS), torch.tensor(TRUTH), shots(torch.tensor(np.bincount(TRUTH))))
    for name, classes in {"all": range(20), "head": range(6), "medium": range(6, 14), "tail": range(14, 20)}.items():
        assert found[name].macro_f1 == pytest.approx(f1_score(TRUTH, LABELS, labels=classes, average="macro"), abs=1e-4)
        assert found[name].accuracy == pytest.approx((LABELS == TRUTH)[np.isin(TRUTH, classes)].mean(), abs=1e-4)
