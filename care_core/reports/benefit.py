"""Whether cleaning helped: the same head, trained on the given and on the corrected labels."""

import math

import torch
from torch import Tensor

from care_core.cleaning.problem import UNLABELLED, Problem
from care_core.models.training.setup import Setup
from care_core.models.training.supervised import train
from care_core.reports.evaluation import scores
from care_core.schemas.config import JobConfig
from care_core.schemas.report import Benefit, ModelScores
from care_core.tensors.frequencies import shots

LEAST_EPOCHS, MOST_EPOCHS = 3, 20
IMAGES_SEEN = 60_000  # Between those bounds, each head trains on about this many.


def measure_benefit(problem: Problem, corrected: Tensor, seed: int) -> Benefit | None:
    """`corrected` [N] is UNLABELLED for the images to leave out. None without features or a test label."""
    if problem.test is None or not problem.views:
        return None
    untouched = problem.uploaded
    checked = problem.given.masked_fill(~problem.verified, UNLABELLED)
    if problem.checked is not None:
        checked = torch.where(problem.checked == UNLABELLED, checked, problem.checked)
    rows = problem.test.nonzero()[:, 0]
    tests, verified = untouched[rows], checked[rows]
    if (tests.maximum(verified) == UNLABELLED).all() or not problem.count(untouched).any():
        return None
    epochs = min(max(math.ceil(IMAGES_SEEN / int(problem.train.sum())), LEAST_EPOCHS), MOST_EPOCHS)
    setup, shot_of = Setup(JobConfig(seed=seed, epochs=epochs)), shots(problem.count(corrected))

    def trained_on(labels: Tensor) -> ModelScores:
        predicted = train(problem.training_set(labels), setup, "benefit").predict(rows)
        test, sure = (
            scores(predicted[one != UNLABELLED], one[one != UNLABELLED], shot_of) for one in (tests, verified)
        )
        return ModelScores(training_images=int(problem.count(labels).sum()), test=test, verified=sure)

    before = trained_on(untouched)
    return Benefit(
        given=before,
        corrected=before if untouched[problem.train].equal(corrected[problem.train]) else trained_on(corrected),
        test_images=int((tests != UNLABELLED).sum()),
        verified_images=int((verified != UNLABELLED).sum()),
    )
