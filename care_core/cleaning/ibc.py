"""The `ibc` method: prototypes split clean labels from noisy, and three shot-specific classifiers train by MixMatch.

L labelled images, C classes, D dimensions. The classifiers are in the order of `classes.SHOTS`.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from care_core.cleaning.problem import Problem
from care_core.cleaning.voting import Votes, VotingMethod
from care_core.encoders.kernels import quick_linear
from care_core.models.training.building import start_training
from care_core.models.training.model import SCALE
from care_core.models.training.trainer import Loss, Trainer
from care_core.tensors.frequencies import SHOTS, log_prior, shots
from care_core.tensors.matrices import LazyMatrix, add_rows, chunks, filled

WARM_UP = 1 / 8  # Of the epochs.
CONFIDENCE_GROWTH = 1.005
MOMENTUM = 0.99
NEAREST = 0.3  # Of the classes.
DELTA = 0.2
ADJUSTMENTS = (0, 0.5, 1)
BETA, SHARPENING, NOISY_WEIGHT, RAMP_EPOCHS = 4, 0.5, 25, 16
MIN_MIXTURE = 6  # A class with fewer images counts as clean.


class Ibc(VotingMethod):
    def vote(self, problem: Problem) -> Votes:
        rows, classes = problem.rows[problem.labelled], len(problem.classes)
        given, verified = problem.given[rows], problem.verified[rows]
        trainer = start_training(problem.views[:1], classes, self.setup, "ibc", rows, problem.one_hot, len(SHOTS))
        model, warm_up = trainer.model, round(WARM_UP * self.setup.config.epochs)
        positions, width = torch.arange(len(rows), device=rows.device), max(model.classifier.shape[1:])

        state: dict[str, Any] = {"prototypes": None, "history": []}
        epochs = trainer.epochs(state)
        for labels in state["history"]:
            self.on_round(labels)
        features = filled(model.features if state["history"] else model.trunk.untrained, rows, width)
        for epoch in epochs:
            clean, ramp = torch.ones_like(verified), None
            targets: LazyMatrix = lambda part: problem.one_hot(rows[part]).expand(len(SHOTS), -1, -1)  # noqa: E731
            if epoch >= warm_up:
                view = _View(features, features.mean(0), SCALE * normalize(model.classifier, dim=2).mean(0))
                fresh = prototypes(view, given, epoch)
                moved = fresh if state["prototypes"] is None else fresh.lerp(state["prototypes"], MOMENTUM)
                state["prototypes"] = centres = normalize(moved)
                distances = filled(partial(_distances, view, centres, given), positions, width)
                clean, ramp = verified | split(distances, given), min(1, (epoch - warm_up + 1) / RAMP_EPOCHS)
                targets = partial(
                    _targets, view, centres, given, clean, shots(given[clean].bincount(minlength=classes))
                )
            _train(trainer, targets, clean, given[clean].bincount(minlength=classes), ramp)
            predicted = torch.empty_like(given)
            for part in chunks(positions, width):
                features[part] = model.features(rows[part])
                predicted[part] = quick_linear(features[part], normalize(model.classifier, dim=2).sum(0)).argmax(1)
            state["history"].append(torch.where(clean, given, predicted))
            self.on_round(state["history"][-1])
        return Votes.completed(problem, state["history"][-1], model, dict.fromkeys(SHOTS, 1), 0)


class _View(NamedTuple):
    """The labelled images as the model saw them when the epoch began."""

    features: Tensor  # [L, D]
    centre: Tensor  # [D]
    classifier: Tensor  # [C, D], the mean of the three

    def centred(self, part: Tensor) -> Tensor:
        return normalize(self.features[part] - self.centre)

    def logits(self, part: Tensor) -> Tensor:
        return quick_linear(self.features[part], self.classifier)


def prototypes(view: _View, given: Tensor, epoch: int) -> Tensor:
    """[C, D]: the mean feature of each class's confident images, or of all its images if none is."""
    classes = len(view.classifier)
    sums = view.classifier.new_zeros(2, *view.classifier.shape)  # Of all images, and of the confident ones.
    for part in chunks(torch.arange(len(given), device=given.device), max(view.classifier.shape)):
        confident = view.logits(part).softmax(1).gather(1, given[part, None]) > CONFIDENCE_GROWTH**epoch / classes
        add_rows(sums[0], given[part], centred := view.centred(part))
        add_rows(sums[1], given[part], centred * confident)
    return normalize(torch.where(sums[1].any(1, keepdim=True), sums[1], sums[0]))


def _distances(view: _View, centres: Tensor, given: Tensor, part: Tensor) -> Tensor:
    """[B]: to the prototype of the given class."""
    return 1 - (view.centred(part) * centres[given[part]]).sum(1)


def _targets(view: _View, centres: Tensor, given: Tensor, clean: Tensor, shot_of: Tensor, part: Tensor) -> Tensor:
    """[3, B, C]: soft labels for the clean images, and sharpened guesses for the others."""
    soft = soft_labels(one_hot(given[part], len(centres)).float(), quick_linear(view.centred(part), centres), shot_of)
    return torch.where(clean[part, None], soft, (view.logits(part) / SHARPENING).softmax(1))


def split(distances: Tensor, given: Tensor) -> Tensor:
    """[L]: whether an image is in the nearer of two Gaussians on its class's distances to the prototype."""
    from sklearn.mixture import GaussianMixture  # It takes a second to import.

    clean = torch.ones_like(given, dtype=torch.bool)
    for label in given.unique():
        values = distances[given == label].cpu().double().numpy()[:, None]
        if len(values) >= MIN_MIXTURE and np.ptp(values) > 1e-6:
            starts = np.quantile(values, [0.25, 0.75])[:, None]
            mixture = GaussianMixture(
                2, tol=1e-2, reg_covar=5e-4, init_params="random", means_init=starts, random_state=0
            )
            near = mixture.fit(values).predict_proba(values)[:, mixture.means_.argmin()] > 0.5
            # A wide Gaussian also wins beyond the far side of a narrow one, but the nearest images are the cleanest.
            near = (near | (values[:, 0] <= mixture.means_.min())) & (values[:, 0] < mixture.means_.max())
            clean[given == label] = torch.from_numpy(near).to(clean.device)
    return clean


def soft_labels(hard: Tensor, similarities: Tensor, shot_of: Tensor) -> Tensor:
    """[3, L, C]: the head's are hard. The others spread DELTA over their own classes among the nearest prototypes."""
    nearest = similarities.topk(max(1, round(NEAREST * hard.shape[1])), sorted=False).indices
    near = torch.zeros_like(hard).scatter_(1, nearest, 1)
    targets = [hard]
    for shot in (1, 2):
        own = near * (shot_of == shot)
        count = own.sum(1, keepdim=True)
        targets.append(hard.lerp(torch.where(count > 0, own / count, hard), DELTA))
    return torch.stack(targets)


def _train(trainer: Trainer, targets: LazyMatrix, clean: Tensor, counts: Tensor, ramp: float | None) -> None:
    """One epoch. Without a `ramp`, it is a warm-up: no mixing, and no penalty."""
    adjustment = trainer.model.classifier.new_tensor(ADJUSTMENTS)[:, None, None] * log_prior(counts)
    random = np.random.default_rng(int(torch.randint(2**31, (), generator=trainer.generator)))
    for batch, inputs in trainer.batches():
        wanted = targets(batch)
        if ramp is not None:
            share = float(random.beta(BETA, BETA))
            share, partners = min(share, 1 - share), torch.from_numpy(random.permutation(len(batch))).to(batch.device)
            inputs, wanted = inputs.lerp(inputs[partners], share), wanted.lerp(wanted[:, partners], share)
        trainer.step(inputs, mixmatch_loss(wanted, clean[batch], adjustment, ramp))


def mixmatch_loss(targets: Tensor, clean: Tensor, adjustment: Tensor, ramp: float | None) -> Loss:
    """Cross-entropy on the clean part, squared error on the noisy part, and a pull toward a uniform mean prediction."""
    clean_weight, noisy_weight = (kind / kind.float().mean().clamp(min=1e-9) for kind in (clean, ~clean))

    def loss(logits: Tensor, part: slice) -> Tensor:
        supervised = -(targets[:, part] * (logits + adjustment).log_softmax(2)).sum(2) * clean_weight[part]
        if ramp is None:
            return supervised.mean(1).sum()
        probabilities = logits.softmax(2)
        guessed = (probabilities - targets[:, part]).square().mean(2) * noisy_weight[part]
        penalty = -(probabilities.mean(1) * logits.shape[2]).clamp(min=1e-12).log().mean(1)
        return ((supervised + NOISY_WEIGHT * ramp * guessed).mean(1) + penalty).sum()

    return loss
