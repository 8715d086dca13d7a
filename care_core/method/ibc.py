"""The `ibc` method: prototypes split clean labels from noisy, and three shot-specific classifiers train by MixMatch.

L labelled images, C classes, D dimensions. The classifiers are in the order of `classes.SHOTS`.
"""

from typing import Any

import numpy as np
import torch
from sklearn.mixture import GaussianMixture
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from care_core.method.classes import SHOTS, log_prior, shots
from care_core.method.problem import Problem
from care_core.method.session import Session
from care_core.method.tuning.building import start_training
from care_core.method.tuning.trainer import Loss, Trainer
from care_core.method.votes import Votes

WARM_UP = 1 / 8  # Of the epochs.
CONFIDENCE_GROWTH = 1.005
MOMENTUM = 0.99
NEAREST = 0.3  # Of the classes.
DELTA = 0.2
ADJUSTMENTS = (0, 0.5, 1)
BETA, SHARPENING, NOISY_WEIGHT, RAMP_EPOCHS = 4, 0.5, 25, 16
MIN_MIXTURE = 6  # A class with fewer images counts as clean.


def run(problem: Problem, session: Session) -> Votes:
    rows, classes = problem.labelled.nonzero()[:, 0], len(problem.classes)
    given, verified = problem.given[rows], problem.verified[rows]
    hard = one_hot(given, classes).float()
    trainer = start_training(problem, session, "ibc", rows, hard, problem.views[:1], len(SHOTS))
    model, warm_up = trainer.model, round(WARM_UP * session.config.epochs)

    state: dict[str, Any] = {"prototypes": None, "history": []}
    epochs = trainer.epochs(state)
    for labels in state["history"]:
        session.on_round(labels)
    features = model.features(rows) if state["history"] else model.trunk.untrained()[rows]
    for epoch in epochs:
        clean, targets = torch.ones_like(verified), hard.expand(len(SHOTS), -1, -1)
        if epoch >= warm_up:
            logits, centred = model.classify(features), normalize(features - features.mean(0))
            fresh = prototypes(centred, given, logits.mean(0).softmax(1), epoch)
            moved = fresh if state["prototypes"] is None else fresh.lerp(state["prototypes"], MOMENTUM)
            state["prototypes"] = normalize(moved)
            similarities = centred @ state["prototypes"].T
            clean = verified | split(1 - similarities.gather(1, given[:, None])[:, 0], given)
            soft = soft_labels(hard, similarities, shots(given[clean].bincount(minlength=classes)))
            targets = torch.where(clean[:, None], soft, (logits.mean(0) / SHARPENING).softmax(1))
        ramp = min(1, (epoch - warm_up + 1) / RAMP_EPOCHS) if epoch >= warm_up else None
        _train(trainer, targets, clean, given[clean].bincount(minlength=classes), ramp)
        features = model.features(rows)
        state["history"].append(torch.where(clean, given, model.classify(features).sum(0).argmax(1)))
        session.on_round(state["history"][-1])
    return Votes.completed(problem, state["history"][-1], model, dict.fromkeys(SHOTS, 1), 0)


def prototypes(features: Tensor, given: Tensor, probabilities: Tensor, epoch: int) -> Tensor:
    """[C, D]: the mean feature of each class's confident images, or of all its images if none is."""
    members = one_hot(given, probabilities.shape[1]).float()
    confident = members * (probabilities > CONFIDENCE_GROWTH**epoch / probabilities.shape[1])
    return normalize(torch.where(confident.sum(0) > 0, confident, members).T @ features)


def split(distances: Tensor, given: Tensor) -> Tensor:
    """[L]: whether an image is in the nearer of two Gaussians on its class's distances to the prototype."""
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
    nearest = similarities.topk(max(1, round(NEAREST * hard.shape[1]))).indices
    near = torch.zeros_like(hard).scatter_(1, nearest, 1)
    targets = [hard]
    for shot in (1, 2):
        own = near * (shot_of == shot)
        count = own.sum(1, keepdim=True)
        targets.append(hard.lerp(torch.where(count > 0, own / count, hard), DELTA))
    return torch.stack(targets)


def _train(trainer: Trainer, targets: Tensor, clean: Tensor, counts: Tensor, ramp: float | None) -> None:
    """One epoch. Without a `ramp`, it is a warm-up: no mixing, and no penalty."""
    adjustment = targets.new_tensor(ADJUSTMENTS)[:, None, None] * log_prior(counts)
    random = np.random.default_rng(int(torch.randint(2**31, (), generator=trainer.generator)))
    for batch, inputs in trainer.batches():
        wanted = targets[:, batch]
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
