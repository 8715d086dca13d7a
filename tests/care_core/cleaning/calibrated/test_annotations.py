import itertools

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from care_core.tensors import matrices
from tests.support import annotations


def likelihood(labels, chances, copying):
    one = annotations([0] * len(labels), labels)
    return float(one.log_likelihood(torch.tensor(chances)[one.labels], copying).exp())


@given(st.floats(0, 0.99), st.integers(1, 4))
def test_the_likelihoods_of_all_the_ways_to_label_an_item_sum_to_one(copying, count):
    ways = itertools.product(range(3), repeat=count)
    assert sum(likelihood(list(way), [0.7, 0.2, 0.1], copying) for way in ways) == pytest.approx(1, abs=1e-4)


@given(st.floats(0, 0.99), st.permutations([0, 0, 1, 2, -1]))
def test_neither_the_order_of_the_copies_nor_an_unlabelled_one_matters(copying, labels):
    chances = [0.7, 0.2, 0.1]
    assert likelihood(labels, chances, copying) == pytest.approx(likelihood([0, 0, 1, 2], chances, copying), rel=1e-4)


def test_independent_labels_each_count_and_copied_ones_count_once():
    assert likelihood([1] * 5, [0.8, 0.2], 0) == pytest.approx(0.2**5, rel=1e-4)
    assert likelihood([1] * 5, [0.8, 0.2], 0.9999) == pytest.approx(0.2, rel=1e-3)


@given(st.integers(0, 1000), st.sampled_from([1, 5, 300, 5000]))
def test_batches_hold_every_image_once_and_split_no_item(seed, item_count):
    items = torch.randint(item_count, (900,), generator=torch.Generator().manual_seed(seed))
    batches = list(annotations(items.tolist(), [0] * 900).batches(matrices.CHUNK_CELLS))
    assert sorted(torch.cat([batch.rows for batch in batches]).tolist()) == list(range(900))
    assert sum(len(batch.sizes) for batch in batches) == len(items.unique())
