"""Training a model on labels that are settled, with logit adjustment."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from care_core.models.training.building import start_training
from care_core.models.training.model import Model
from care_core.models.training.setup import Setup
from care_core.tensors.matrices import LazyMatrix, chunks, kept
from care_core.tensors.views import View


class TrainingSet(NamedTuple):
    views: Sequence[View]
    classes: int
    rows: Tensor  # [R], of the views
    targets: LazyMatrix  # Any row's probability of each class.


@torch.no_grad()
def train(data: TrainingSet, setup: Setup, name: str) -> Model:
    """`name` tells its checkpoint from those of the job's other models."""
    views, classes, rows, _ = data
    targets = kept(data.targets, torch.arange(len(views[0].images), device=rows.device), classes)
    counts = torch.stack([targets(part).sum(0) for part in chunks(rows, classes)]).sum(0)
    trainer = start_training(views, classes, setup, name, rows, targets)
    for _ in trainer.epochs({}):
        trainer.supervised_epoch(targets, counts)
    return trainer.model
