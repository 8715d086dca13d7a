import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from care_core.datasets.corruption import add_noise, long_tail

LABELS = np.repeat([0, 1, 2], [6000, 3000, 1000])


def transitions(kind, **options):
    noisy = add_noise(LABELS, kind, 0.5, np.random.default_rng(0), **options)
    return np.array([np.bincount(noisy[name == LABELS], minlength=3) / (name == LABELS).sum() for name in range(3)])


def test_the_tail_falls_exponentially():
    labels = np.repeat(np.arange(3), 500)
    assert np.bincount(labels[long_tail(labels, 100, np.random.default_rng(0))]).tolist() == [500, 50, 5]


def test_where_wrong_labels_go():
    assert transitions("joint")[0] == pytest.approx([0.5, 0.375, 0.125], abs=0.02)
    assert transitions("symmetric")[0] == pytest.approx([0.5, 0.25, 0.25], abs=0.02)
    assert (transitions("asymmetric") > 0).sum(1).tolist() == [2, 2, 2]
    assert (transitions("pair-flip", look_alikes=[2, 2, 0]) > 0).tolist() == [[1, 0, 1], [0, 1, 1], [1, 0, 1]]


@given(
    st.lists(st.integers(1, 30), min_size=2, max_size=6),
    st.sampled_from(["joint", "symmetric", "asymmetric"]),
    st.floats(0, 1),
    st.floats(1, 1000),
)
def test_the_rate_is_exact_and_no_class_vanishes(sizes, kind, rate, imbalance):
    labels, random = np.repeat(np.arange(len(sizes)), sizes), np.random.default_rng(0)
    kept = labels[long_tail(labels, imbalance, random)]
    assert set(kept) == set(labels)
    assert (add_noise(kept, kind, rate, random) != kept).sum() == round(rate * len(kept))
