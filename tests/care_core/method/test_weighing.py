import pytest
import torch
from torch.nn.functional import one_hot

from care_core.method.noise import estimator
from care_core.method.survey import Survey, error_by_agreement, error_by_borders
from care_core.method.weighing import Weighing
from tests.support import blobs, corrupt


def test_a_small_class_that_lost_all_its_labels_does_not_hide_the_noise_in_the_rest():
    truth = blobs((300,) * 8 + (200, 30))[1]
    truth, given = torch.tensor(truth), torch.tensor(corrupt(truth, 0.3, pairs=True))
    given[truth == 9] = 0
    generator, right = torch.Generator().manual_seed(0), one_hot(truth).float()
    seeing = 4 * right + torch.randn(right.shape, generator=generator)
    misled = 3 * right + 2 * right.roll(1, 1) + 0.5 * torch.randn(right.shape, generator=generator)
    weighing = Weighing(
        torch.stack([seeing, misled]), Survey(error_by_borders(seeing), 1, blind=False), given, truth < 0, generator
    )
    assert weighing.noise_is_evident
    assert ((weighing.noise.odds.sum(1) - 1)[:9] > 0.25).all()


def test_a_very_sharp_consensus_gives_finite_odds():
    seen, given = torch.arange(30) % 3, torch.arange(30) // 10
    log_p = (1e4 * one_hot(seen)).log_softmax(1)
    assert estimator(log_p, given, torch.arange(30), log_p.exp())(0.2).odds.isfinite().all()


def test_agreement_limits_the_error_only_when_it_is_beyond_chance():
    def ceiling(named, taught):
        return error_by_agreement(one_hot(torch.stack([named, taught]), 2).float(), torch.tensor([True, False]))

    halves, rows = torch.arange(1000) % 2, torch.arange(1000)
    assert ceiling(halves, torch.where(rows < 100, 1 - halves, halves)) == pytest.approx(0.11, abs=0.005)
    assert ceiling(0 * halves, (rows < 20).long()) == 1
