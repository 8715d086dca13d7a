"""The adapter of a method that does not train one as it goes."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from care_core.method.head import Head, HeadTrainer, join
from care_core.method.problem import UNLABELLED, Problem
from care_core.schemas.config import JobConfig


def train_on_posterior(problem: Problem, posterior: Tensor, labels: Tensor, config: JobConfig) -> Head:
    """Trains on the training images that end with a label, with logit adjustment, from each class's mean."""
    rows = problem.train & (labels != UNLABELLED)
    protected = problem.has_label_in(config.protected_classes)[rows, None]
    targets = torch.where(protected, one_hot(labels[rows], len(problem.classes)), posterior[rows])
    features = torch.cat([view.images[rows] for view in problem.views], dim=1)
    dims, centre = [view.images.shape[1] for view in problem.views], features.mean(0)
    generator = torch.Generator().manual_seed(config.seed)
    head = Head(dims, centre, targets.T @ join((features - centre).split(dims, dim=1)) + 1e-6, generator)
    trainer = HeadTrainer(head, features, config.epochs, generator)
    for _ in range(config.epochs):
        trainer.epoch(targets, targets.sum(0))
    return head
