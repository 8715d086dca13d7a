"""Small cases worked from the paper's equations."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from care_core.cleaning.care.consensus import accumulate, class_adaptive_k
from care_core.tensors.frequencies import logit_adjusted_loss

TEXT = [0.5, 0.3, 0.15, 0.05]
IMAGE = [0.1, 0.2, 0.6, 0.1]


def one_epoch(label, k, rule, experts=(TEXT, IMAGE)):
    table = torch.zeros(1, 4)
    table[0, label] = 1
    accumulate(table, list(torch.tensor(experts)[:, None]), torch.tensor([label]), torch.tensor([k]), rule)
    return table[0].tolist()


@pytest.mark.parametrize(
    ("label", "k", "rule", "expected"),
    [
        # The text expert's top 2 holds the label, so its votes 0.5 and 0.3 are scaled by their sum.
        (0, 2, "equations", [2 + 0.8 * 0.5, 0.8 * 0.3 + 0.2, 0.6, 0]),
        # Both experts hold it, and both masses are 0.8.
        (1, 2, "equations", [0.8 * 0.5, 2 + 0.8 * 0.3 + 0.8 * 0.2, 0.8 * 0.6, 0]),
        # Neither holds it: plain sums under both rules.
        (3, 2, "equations", [0.5, 0.3 + 0.2, 0.6, 2]),
        (3, 2, "rankwise", [0.5, 0.3 + 0.2, 0.6, 2]),
        (0, 1, "equations", [2 + 0.5 * 0.5, 0, 0.6, 0]),
        # Below, an expert's mass stands in for the base expert's vote.
        # Rank 1: the text expert names the label and gives it 0.8; the image expert's 0.6 is dropped. Rank 2 adds up.
        (0, 2, "rankwise", [1 + 0.8, 0.3 + 0.2, 0, 0]),
        # Rank 1 adds up. Rank 2: both name the label.
        (1, 2, "rankwise", [0.5, 1 + 0.8 + 0.8, 0.6, 0]),
    ],
)
def test_worked_cases(label, k, rule, expected):
    assert one_epoch(label, k, rule) == pytest.approx(expected)


def test_two_sure_experts_outvote_the_label_in_the_second_epoch():
    table, sure = torch.tensor([[1.0, 0.0]]), torch.tensor([[[0.1, 0.9]], [[0.1, 0.9]]])
    labels = []
    for _ in range(2):
        accumulate(table, list(sure), torch.tensor([0]), torch.tensor([1]), "equations")
        labels.append(int(table.argmax()))
    assert table[0].tolist() == pytest.approx([3, 3.6])
    assert labels == [0, 1]


def test_k_is_the_fourth_root_from_one_to_half_the_classes():
    counts = torch.tensor([0, 1, 15, 16, 80, 81, 255, 256, 625, 10**6])
    assert class_adaptive_k(counts).tolist() == [1, 1, 1, 2, 2, 3, 3, 4, 5, 5]


def test_logit_adjustment():
    loss = logit_adjusted_loss(torch.tensor([[0, math.log(2)]]), torch.tensor([1]), torch.tensor([90, 10]))
    assert loss.item() == pytest.approx(-math.log(2 * 0.1 / (0.9 + 2 * 0.1)))


@given(st.integers(0, 10**6), st.sampled_from(["equations", "rankwise"]))
def test_a_batch_equals_its_images_one_by_one(seed, rule):
    random = torch.Generator().manual_seed(seed)
    experts = torch.randn(2, 6, 4, generator=random).softmax(2)
    labels, k = torch.randint(4, (6,), generator=random), torch.randint(1, 4, (6,), generator=random)
    table = torch.nn.functional.one_hot(labels, 4).float()
    accumulate(table, list(experts), labels, k, rule)
    for row in range(6):
        alone = one_epoch(int(labels[row]), int(k[row]), rule, experts[:, row].tolist())
        assert table[row].tolist() == pytest.approx(alone)
