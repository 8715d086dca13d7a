"""The `care` method: the paper's training loop, with a text, an image and a base expert."""

import torch
from torch.nn.functional import one_hot

from care_core.errors import InputError
from care_core.method import calibrated, consensus
from care_core.method.head import Head, HeadTrainer, log_prior
from care_core.method.problem import OnRound, Outcome, Problem
from care_core.schemas.config import JobConfig


def run(problem: Problem, config: JobConfig, on_round: OnRound) -> Outcome:
    if not problem.views or problem.views[0].classes is None:
        raise InputError("The care method needs text features: its first encoder must be an open_clip model.")
    view, rows = problem.views[0], problem.labelled
    assert view.classes is not None
    generator = torch.Generator().manual_seed(config.seed)
    head = Head([view.images.shape[1]], torch.zeros_like(view.images[0]), view.classes, generator)
    features, given, verified = view.images[rows], problem.given[rows], problem.verified[rows]
    trainer = HeadTrainer(head, features, config.epochs, generator)

    text = view.text_logits()[rows].softmax(1)
    table = one_hot(given, len(problem.classes)).float()
    labels, counts = given, problem.count(problem.given)
    for epoch in range(1, config.epochs + 1):
        experts = torch.stack([text, head(features).softmax(1)])
        consensus.accumulate(table, experts, given, consensus.class_adaptive_k(counts)[labels], config.rule)
        labels = torch.where(verified, given, table.argmax(1))  # Equation 7
        counts = torch.bincount(labels, minlength=len(problem.classes))  # Equation 8
        trainer.epoch(labels, counts)
        on_round(epoch / config.epochs, counts.tolist())

    suggested = (head(view.images) + log_prior(counts)).argmax(1)
    suggested[rows] = labels
    return calibrated.assess(problem, config, suggested, {"text": 1, "image": 1, "base": 1}, head)
