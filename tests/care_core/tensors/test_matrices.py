"""The ways for large datasets, forced on small ones."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from care_core import relabel
from care_core.cleaning.calibrated import fitting
from care_core.cleaning.experts import base
from care_core.tensors import matrices, search
from care_core.tensors.matrices import Probabilities
from tests.support import blobs, corrupt


@pytest.fixture
def in_chunks(monkeypatch):
    def shrink():
        monkeypatch.setattr(matrices, "CHUNK_CELLS", 1)
        monkeypatch.setattr(matrices, "WHOLE_CELLS", 1)
        monkeypatch.setattr(base, "SPREAD_CELLS", 4000)

    return shrink


@pytest.mark.parametrize("method", ["calibrated", "care", "ibc"])
def test_chunks_give_the_same_labels(method, in_chunks):
    features, truth, centres = blobs()
    groups = np.random.default_rng(0).integers(400, size=len(truth))
    groups[::20] = 400  # More images than there are dimensions.

    def run():
        return relabel(corrupt(truth, 0.3), features, text_features=centres, groups=groups, method=method, epochs=4)

    whole = run()
    in_chunks()
    assert (run().labels == whole.labels).mean() > 0.995


def test_a_sample_an_index_and_short_tables_clean_as_well(monkeypatch, in_chunks):
    features, truth, _ = blobs([80] * 40)
    exact = relabel(corrupt(truth, 0.3), features)
    in_chunks()
    monkeypatch.setattr(fitting, "FITTED_CELLS", 1)
    monkeypatch.setattr(fitting, "HELD_OUT", 600)
    monkeypatch.setattr(search, "EXACT_PAIRS", 0)
    monkeypatch.setattr(matrices, "KEPT_CELLS", 1)
    result = relabel(corrupt(truth, 0.3), features)
    assert (result.labels == truth).mean() > (exact.labels == truth).mean() - 0.005
    assert result.report.estimated_noise_rate == pytest.approx(0.3, abs=0.03)
    assert result.probabilities.sum(1) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("group_count", [3000, 300, 10])
def test_the_index_finds_what_comparing_every_pair_does(monkeypatch, group_count):
    points = torch.tensor(blobs([100] * 30)[0], dtype=torch.float32)
    groups = torch.arange(3000) % group_count
    exact = search.search(points, points, groups, groups, 5)
    expected = (
        torch.cdist(points, points).square().masked_fill(groups[:, None] == groups, torch.inf).topk(5, largest=False)
    )
    assert torch.allclose(exact[0], expected.values, atol=1e-2)
    monkeypatch.setattr(search, "EXACT_PAIRS", 0)
    distances, found = search.search(points, points, groups, groups, 5)
    assert (groups[found] != groups[:, None]).all()
    assert torch.isclose(distances, exact[0], rtol=1e-2).float().mean() > 0.98


@given(st.integers(2, 40), st.integers(1, 40), st.integers(0, 1000))
def test_short_tables_keep_the_likeliest_classes_and_the_total(classes, width, seed):
    whole = (3 * torch.randn(5, classes, generator=torch.Generator().manual_seed(seed))).softmax(1)
    rows, width = torch.arange(5), min(width, classes)
    chances = Probabilities(torch.empty(5, width), torch.empty(5, width, dtype=torch.int32), classes)
    chances.set(rows, whole)
    dense = chances.dense(rows)
    assert torch.equal(dense.topk(width).values, whole.topk(width).values)
    assert torch.allclose(dense.sum(1), torch.ones(5), atol=1e-5)
    assert all(torch.equal(chances.of(torch.full((5,), label)), dense[:, label]) for label in range(classes))
