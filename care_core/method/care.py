"""The `care` method: the paper's training loop, with a text, an image and a base expert."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from care_core.errors import InputError
from care_core.method import consensus
from care_core.method.classes import log_prior
from care_core.method.experts.linear import PENALTY, Ridge
from care_core.method.problem import Problem
from care_core.method.session import Session
from care_core.method.tuning.building import start_training
from care_core.method.tuning.model import SCALE
from care_core.method.votes import Votes

NO_TEXT = "The care method's text expert needs text features: an open_clip encoder, `class_vectors` or `predictions`."


def run(problem: Problem, session: Session) -> Votes:
    config, rows, classes = session.config, problem.labelled.nonzero()[:, 0], len(problem.classes)
    given, verified = problem.given[rows], problem.verified[rows]
    text = [_text_expert(problem)[rows]] if "text" in config.experts else []
    base_weight = config.base_weight if "base" in config.experts else None
    start = one_hot(given, classes).float()
    from_text = bool(problem.views) and problem.views[0].classes is not None
    trainer = start_training(problem, session, "care", rows, None if from_text else start, problem.views[:1])
    model = trainer.model

    state: dict[str, Any] = {
        "table": start * (1 if "base" in config.experts else 1e-6),  # Without the base expert, labels only break ties.
        "logits": model.classify(model.trunk.untrained()[rows])[0],
        "history": [given],
    }
    epochs = trainer.epochs(state)
    for labels in state["history"][1:]:
        session.on_round(labels)
    for _ in epochs:
        labels = state["history"][-1]
        # A tuned encoder votes with what it saw while training, as in the paper, which saves a pass over the images.
        logits = state["logits"] if model.trunk.reads_pixels else model.logits(rows)
        experts = text + ([logits.softmax(1)] if "image" in config.experts else [])
        k = consensus.class_adaptive_k(labels.bincount(minlength=classes), config.k_form, config.k_values)[labels]
        consensus.accumulate(state["table"], experts, given, k, config.rule, base_weight)
        labels = torch.where(verified, given, state["table"].argmax(1))  # Equation 7
        state["logits"] = trainer.supervised_epoch(labels, _loss_counts(labels, classes, config.loss))
        state["history"].append(labels)
        session.on_round(labels)

    labels = state["history"][-1]
    weights: dict[str, float] = {name: config.base_weight if name == "base" else 1 for name in config.experts}
    prior = log_prior(labels.bincount(minlength=classes)) if config.loss == "adjusted" else 0
    return Votes.completed(problem, labels, model, weights, prior)


def _loss_counts(labels: Tensor, classes: int, loss: str) -> Tensor:
    """Equation 8. With equal counts, logit adjustment is the plain loss."""
    return labels.bincount(minlength=classes) if loss == "adjusted" else labels.new_ones(classes)


def _text_expert(problem: Problem) -> Tensor:
    """[N, C] probabilities: the user's predictions, else their class vectors, else Equation 1."""
    if problem.predictions:
        return torch.stack(list(problem.predictions.values())).mean(0)
    if problem.class_vectors is not None and problem.views:
        # Word vectors lie in a space of their own, which a regression on the other images' labels maps features into.
        vectors = normalize(problem.class_vectors - problem.class_vectors.mean(0))
        mapped = Ridge(normalize(problem.centred()[0]), problem, PENALTY).fit(problem.given[problem.labelled]) @ vectors
        return (SCALE * normalize(mapped) @ vectors.T).softmax(1)
    for view in problem.views:
        if view.classes is not None:
            return view.text_logits().softmax(1)
    raise InputError(NO_TEXT)
