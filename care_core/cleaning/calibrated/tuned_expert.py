"""The training that `calibrated` does: its adapter, and with `adaptformer`, a tuned encoder as a further expert."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from care_core.cleaning import calibrated
from care_core.cleaning.folds import deal
from care_core.cleaning.problem import UNLABELLED, Problem
from care_core.models.training.building import start_training
from care_core.models.training.model import Model
from care_core.models.training.setup import Session
from care_core.tensors.matrices import Probabilities, chunks, kept


def train_on_posterior(
    problem: Problem, session: Session, posterior: Probabilities | None, labels: Tensor, name: str
) -> Model:
    """Trains on the training images that end with a label, with logit adjustment. With no posterior, on the labels."""
    rows, classes = problem.rows[problem.train & (labels != UNLABELLED)], len(problem.classes)
    protected = problem.has_label_in(session.config.protected_classes)

    def wanted(part: Tensor) -> Tensor:
        hard = one_hot(labels[part].clamp(min=0), classes).float()
        return hard if posterior is None else torch.where(protected[part, None], hard, posterior.dense(part))

    targets = kept(wanted, problem.rows, classes)
    counts = torch.stack([targets(part).sum(0) for part in chunks(rows, classes)]).sum(0)
    trainer = start_training(problem, session, name, rows, targets, problem.views)
    for _ in trainer.epochs({}):
        trainer.supervised_epoch(targets, counts)
    return trainer.model


def with_tuned_expert(problem: Problem, session: Session) -> Problem:
    """Adds each image's prediction by an encoder that was tuned without its fold.

    The labels that it is tuned on are cleaned without that fold too, so the fold's labels cannot reach it that way.
    """
    folds = deal(problem, session.config.folds, session.config.seed)
    predicted = problem.given.new_zeros(len(folds), len(problem.classes), dtype=torch.float32)
    for fold in folds.unique().tolist():
        rest = replace(problem, train=problem.train & (folds != fold))
        if rest.count(rest.given).count_nonzero() < 2:  # Too few groups: this fold's prediction stays uniform.
            continue
        estimate = calibrated.run(rest, session.config.seed)
        labels = estimate.suggested.masked_fill(~rest.labelled, UNLABELLED)
        model = train_on_posterior(rest, session, estimate.probabilities, labels, f"fold-{fold}")
        predicted[folds == fold] = model.logits((folds == fold).nonzero()[:, 0])
    return replace(problem, predictions=problem.predictions | {f"tuned {problem.views[0].name}": predicted.softmax(1)})
