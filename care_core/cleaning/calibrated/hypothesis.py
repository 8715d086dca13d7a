"""A hypothesis of a dataset: one account of how sure the experts may be, and of how noisy the labels are."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from care_core.cleaning import constants
from care_core.cleaning.calibrated.noise.annotations import Annotations
from care_core.cleaning.calibrated.noise.model import Noise
from care_core.encoders.devices import send


@dataclass(frozen=True)
class Hypothesis:
    """Its methods take the scores [E, A, C] of E experts for the images of A annotations, in C classes."""

    weights: Tensor  # [E]
    noise: Noise
    sharpness: float = 1  # A factor on the weights, which the noise's instance dependence does not feel.

    def consensus(self, scores: Tensor) -> Tensor:
        """[A, C]: log p(class | image)."""
        return pooled(self.sharpness * self.weights, scores)

    def posterior(self, scores: Tensor, annotations: Annotations) -> Tensor:
        """[A, C]: the probability of each class for each image, once its item's labels count too."""
        log_p, annotations = annotations.pool(pooled(self.weights, scores))
        chances = self.noise.chances(log_p, annotations)
        joint = annotations.log_likelihood(chances, self.noise.copying).add_(log_p, alpha=self.sharpness)
        posterior = annotations.each(joint.softmax(1))
        if not annotations.has_copies:
            return posterior
        unrelated = posterior * self.noise.chance_if_unrelated(annotations)[:, None] / chances.clamp(min=1e-20)
        own = annotations.labels.clamp(min=0)[:, None]
        return (posterior - unrelated).clamp_(min=0).scatter_add_(1, own, unrelated.sum(1, keepdim=True))

    def evidence(self, scores: Tensor, annotations: Annotations) -> Tensor:
        """[A]: the probability of each label, whatever the true class."""
        chances = self.noise.chances(*annotations.pool(pooled(self.weights, scores)))
        return (self.consensus(scores).exp() * chances).sum(1)


def pooled(weights: Tensor, scores: Tensor) -> Tensor:
    """[A, C]: log probabilities from the experts' weighted sum."""
    return torch.log_softmax(torch.tensordot(weights, scores, 1), 1)


def fit_weights(weights: Tensor, joint: Callable[[Tensor], Tensor]) -> Tensor:
    """The likeliest weights [E]. For any, `joint` gives the log probability of each class with the labels [I, C]."""
    # Squared, they cannot go below 0. They stay on the CPU, where the optimiser's many small decisions cost no wait.
    roots = weights.clamp(min=0.01).sqrt().cpu().requires_grad_()
    optimiser = torch.optim.LBFGS([roots], max_iter=10, line_search_fn="strong_wolfe", tolerance_change=1e-5)

    def objective() -> Tensor:
        tried = send(roots.detach(), weights.device).requires_grad_()
        log_prior = (tried.square() / constants.WEIGHT_SPREAD).square().sum() / -2
        table = joint(tried.square())
        loss = -(table.logsumexp(1).sum() + log_prior) / len(table)
        fetched = torch.cat([loss.detach()[None], *torch.autograd.grad(loss, tried)]).cpu()
        roots.grad = fetched[1:]
        return fetched[0]

    optimiser.step(objective)
    return send(roots.detach().square(), weights.device)
