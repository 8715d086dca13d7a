"""The `care` method: the paper's training loop, with a text, an image and a base expert."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from care_core.cleaning.care import consensus
from care_core.cleaning.experts.linear import Ridge
from care_core.cleaning.problem import Problem
from care_core.cleaning.voting import Votes, VotingMethod
from care_core.errors import InputError
from care_core.models.training.building import start_training
from care_core.models.training.model import SCALE
from care_core.tensors.frequencies import log_prior
from care_core.tensors.matrices import LazyMatrix, Sparse, chunks, kept

NO_TEXT = "The care method's text expert needs text features: an open_clip encoder, `class_vectors` or `predictions`."


class Care(VotingMethod):
    def vote(self, problem: Problem) -> Votes:
        config, rows, classes = self.setup.config, problem.rows[problem.labelled], len(problem.classes)
        given, verified, positions = (
            problem.given[rows],
            problem.verified[rows],
            torch.arange(len(rows), device=rows.device),
        )
        text = [kept(_text_expert(problem), problem.rows, classes)] if "text" in config.experts else []
        base_weight = config.base_weight if "base" in config.experts else None
        from_text = bool(problem.views) and problem.views[0].classes is not None
        trainer = start_training(
            problem.views[:1], classes, self.setup, "care", rows, None if from_text else problem.one_hot
        )
        model = trainer.model

        # The sum of all votes is the one table of images and classes that the method needs whole.
        table = model.classifier.new_zeros(len(rows), classes)
        table[positions, given] = 1e-6 if base_weight is None else 1  # With no base expert, labels only break ties.
        # A tuned encoder votes with what it saw while training, as in the paper, which saves a pass over the images.
        seen = model.classify(model.trunk.untrained(rows))[0] if model.trunk.reads_pixels else None
        state: dict[str, Any] = {"table": table, "logits": seen, "history": [given]}
        epochs = trainer.epochs(state)
        for labels in state["history"][1:]:
            self.on_round(labels)
        for _ in epochs:
            labels, table, seen = state["history"][-1], state["table"], state["logits"]
            k = consensus.class_adaptive_k(labels.bincount(minlength=classes), config.k_form, config.k_values)[labels]
            for part in chunks(positions, classes):
                experts, own = [expert(rows[part]) for expert in text], slice(int(part[0]), int(part[-1]) + 1)
                if "image" in config.experts:
                    experts.append((model.logits(rows[part]) if seen is None else seen[own]).softmax(1))
                consensus.accumulate(table[own], experts, given[own], k[own], config.rule, base_weight)
            labels = torch.where(verified, given, table.argmax(1))  # Equation 7
            by_row = problem.given.index_put((rows,), labels)
            trainer.supervised_epoch(by_row.__getitem__, _loss_counts(labels, classes, config.loss), seen)
            state["history"].append(labels)
            self.on_round(labels)

        labels = state["history"][-1]
        weights: dict[str, float] = {name: config.base_weight if name == "base" else 1 for name in config.experts}
        prior = log_prior(labels.bincount(minlength=classes)) if config.loss == "adjusted" else 0
        return Votes.completed(problem, labels, model, weights, prior)


def _loss_counts(labels: Tensor, classes: int, loss: str) -> Tensor:
    """Equation 8. With equal counts, logit adjustment is the plain loss."""
    return labels.bincount(minlength=classes) if loss == "adjusted" else labels.new_ones(classes)


def _text_expert(problem: Problem) -> LazyMatrix:
    """Probabilities [R, C]: the user's predictions, else their class vectors, else Equation 1."""
    if problem.predictions:
        return lambda rows: torch.stack([table[rows] for table in problem.predictions.values()]).mean(0)
    if problem.class_vectors is not None and problem.views:
        # Word vectors lie in a space of their own, which a regression on the other images' labels maps features into.
        vectors = normalize(problem.class_vectors - problem.class_vectors.mean(0))
        fitted = Ridge.of_view(problem.views[0], problem).fit(Sparse.one_hot(problem.given[problem.labelled]))
        return lambda rows: (SCALE * normalize(fitted(rows) @ vectors) @ vectors.T).softmax(1)
    if not (readers := [view for view in problem.views if view.classes is not None]):
        raise InputError(NO_TEXT)
    return lambda rows: readers[0].text_logits(rows).softmax(1)
