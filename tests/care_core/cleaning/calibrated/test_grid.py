import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.functional import one_hot

from care_core.cleaning.calibrated.grid import score_grid
from care_core.cleaning.calibrated.hypothesis import pooled
from care_core.cleaning.calibrated.noise import patterns
from care_core.cleaning.calibrated.noise.model import Noise
from tests import support


@settings(max_examples=25)
@given(st.integers(0, 1000), st.sampled_from([20, 10**6]), st.sampled_from([0, 0.6]), st.integers(0, 10**6))
def test_a_cell_of_the_grid_holds_what_its_reading_gives(seed, item_count, copying, cell):
    random = torch.Generator().manual_seed(seed)
    items, labels = (torch.randint(most, (40,), generator=random) for most in (item_count, 4))
    annotations = support.annotations(items, labels)
    scores, weights = torch.randn(2, 40, 4, generator=random), torch.tensor([1.0, 0.5])
    pattern = torch.rand(4, 4, generator=random).fill_diagonal_(0)
    log_p, annotations = annotations.pool(pooled(weights, scores))
    kinds = [Noise(pattern, dependence=dependence, copying=copying) for dependence in (0, 0.3)]
    grid = score_grid(weights, kinds, log_p, annotations, torch.full((40,), -1))
    hypothesis = grid.hypothesis(cell := cell % grid.rates.numel())
    posterior = hypothesis.posterior(scores, annotations)
    joint = (hypothesis.sharpness * log_p).log_softmax(1) + hypothesis.noise.log_likelihood(log_p, annotations)
    assert torch.allclose(posterior.sum(1), torch.ones(40), atol=1e-4)
    assert grid.log_likelihood.flatten()[cell] == pytest.approx(float(joint.logsumexp(1).sum()), rel=1e-3)
    right = posterior.gather(1, annotations.labels[:, None]).mean()
    assert grid.rates.flatten()[cell] == pytest.approx(float(1 - right), abs=1e-3)


@pytest.mark.parametrize("pattern", [patterns.scatter, patterns.flips, patterns.confusions])
def test_a_very_sharp_consensus_gives_finite_odds(pattern):
    seen, rows = torch.arange(30) % 3, torch.arange(30)
    log_p, annotations = (1e4 * one_hot(seen)).log_softmax(1), support.annotations(rows, rows // 10)
    noise = pattern(log_p, annotations, log_p.exp())(0.2)
    assert noise.chances(log_p, annotations).isfinite().all()
