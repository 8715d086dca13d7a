"""What every method takes: features, labels and what is known of them. N images, C classes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from care_core.cleaning.crowd.votes import Crowd
from care_core.models.training.supervised import TrainingSet
from care_core.tensors.matrices import Probabilities, take
from care_core.tensors.nearest import Nearest
from care_core.tensors.views import View

UNLABELLED = -1


@dataclass(frozen=True)
class Problem:
    classes: list[str]
    views: list[View]
    given: Tensor  # [N], a class or UNLABELLED
    train: Tensor  # [N], false for validation and test images
    verified: Tensor  # [N]
    groups: Tensor  # [N], below N. Images with one number must not vouch for each other.
    predictions: dict[str, Tensor] = field(default_factory=dict)  # Each [N, C], out-of-sample probabilities.
    class_vectors: Tensor | None = None  # [C, W], word vectors in a space of their own
    test: Tensor | None = None  # [N]
    checked: Tensor | None = None  # [N], a person's label for a held-out image, or UNLABELLED
    original: Tensor | None = None  # [N], the labels before people decided on any
    original_train: Tensor | None = None  # [N], `train` and `verified` before people decided on any
    original_verified: Tensor | None = None
    reviewed: Tensor | None = None  # [N], where a person has decided since the upload
    answered: Tensor | None = None  # [N], where that was in a spot check, so that the images are a random sample
    dropped: Tensor | None = None  # [N], by a person. These are neither `train` nor `test`.
    contents: Tensor | None = None  # [N], one number for each distinct file
    pixel_statistics: Tensor | None = None  # [N, K], from `pixel_statistics.measure`
    nearest: Nearest | None = None
    items: Tensor | None = None  # [N], below N. Images with one number are copies, whose labels are of one thing.
    crowd: Crowd | None = None  # The votes behind the uploaded labels.
    # Where the items are boxes: [N, 6], the fields of each `Box` from `x` to `image_height`, and [N] its file's number.
    boxes: Tensor | None = None
    files: Tensor | None = None

    @property
    def item_of(self) -> Tensor:
        """[N]: without `items`, each image is its own."""
        return self.rows if self.items is None else self.items

    @property
    def uploaded(self) -> Tensor:
        """[N]: the labels before people decided on any."""
        return self.given if self.original is None else self.original

    @property
    def present(self) -> Tensor:
        """[N]: the images that nobody has dropped."""
        return torch.ones_like(self.train) if self.dropped is None else ~self.dropped

    @cached_property
    def labelled(self) -> Tensor:
        """[N]: the images whose given labels a method may learn from."""
        return self.train & (self.given != UNLABELLED)

    @cached_property
    def positions(self) -> Tensor:
        """[N]: each labelled image's place among the labelled ones."""
        return self.labelled.cumsum(0) - 1

    def named(self, names: Collection[str]) -> Tensor:
        """[C]: whether each class is one of these."""
        return self.train.new_tensor([name in names for name in self.classes])

    def has_label_in(self, names: Sequence[str]) -> Tensor:
        """[N]: whether the given label is one of these classes."""
        return torch.isin(self.given, self.given.new_tensor([self.classes.index(name) for name in names]))

    @cached_property
    def rows(self) -> Tensor:
        """[N]: 0, 1, 2 and so on."""
        return torch.arange(len(self.given), device=self.given.device)

    @cached_property
    def centres(self) -> dict[str, Tensor]:
        """Each view's mean over the training images [D]."""
        return {view.name: view.mean(self.rows[self.train]) for view in self.views}

    def centred(self, view: View, rows: Tensor) -> Tensor:
        """[R, D]: unit vectors from the view's centre."""
        return normalize(take(view.images, rows) - self.centres[view.name])

    def joined(self, rows: Tensor) -> Tensor:
        """[R, D]: all the views, centred."""
        return torch.cat([self.centred(view, rows) for view in self.views], dim=1).div_(len(self.views) ** 0.5)

    def unreviewed(self) -> Problem | None:
        """The problem as it was uploaded, if people have decided on any image since."""
        if (
            self.reviewed is None
            or self.original_train is None
            or self.original_verified is None
            or not self.reviewed.any()
        ):
            return None
        undone: dict[str, Any] = dict.fromkeys(("checked", "reviewed", "answered", "dropped"))
        return replace(self, given=self.uploaded, train=self.original_train, verified=self.original_verified, **undone)

    def searched(self) -> Problem:
        """The problem with `nearest`, if it has features."""
        if self.nearest or not self.views:
            return self
        return replace(self, nearest=Nearest.search(self.joined, self.train))

    def one_hot(self, rows: Tensor) -> Tensor:
        """[R, C], of labelled images' given labels."""
        return one_hot(self.given[rows], len(self.classes)).float()

    def count(self, labels: Tensor) -> Tensor:
        """[C]: training images per class under `labels` [N]."""
        return torch.bincount(labels[self.train & (labels != UNLABELLED)], minlength=len(self.classes))

    def training_set(
        self, labels: Tensor, soft: Probabilities | None = None, hard_in: Sequence[str] = ()
    ) -> TrainingSet:
        """The training images that have one of `labels` [N].

        With `soft` probabilities, those are their targets, except where the given class is one of `hard_in`.
        """
        classes, protected = len(self.classes), self.has_label_in(hard_in)

        def targets(part: Tensor) -> Tensor:
            hard = one_hot(labels[part].clamp(min=0), classes).float()
            return hard if soft is None else torch.where(protected[part, None], hard, soft.dense(part))

        return TrainingSet(self.views, classes, self.rows[self.train & (labels != UNLABELLED)], targets)
