"""Makes the model that a job's `tuning` asks for."""

from collections.abc import Sequence

import torch
from torch import Tensor

from care_core.errors import InputError
from care_core.models.training.adaptformer import AdaptFormer
from care_core.models.training.head import Head
from care_core.models.training.model import Model, Trunk
from care_core.models.training.recipes import recipe_for
from care_core.models.training.setup import Setup
from care_core.models.training.trainer import Trainer
from care_core.tensors.matrices import LazyMatrix, chunks
from care_core.tensors.views import View


def start_training(
    views: Sequence[View],
    class_count: int,
    setup: Setup,
    name: str,
    rows: Tensor,
    targets: LazyMatrix | None,
    classifiers: int = 1,
) -> Trainer:
    """A trainer for `rows` [R]. `head` reads all the `views`, and `adaptformer` tunes the first one's encoder.

    The classifiers start from the class means under `targets`, which give each row's probabilities, or without
    those, from the text features.
    """
    if not views:
        raise InputError(f"The {setup.config.method} method trains a model, so it needs `features`.")
    generator = torch.Generator().manual_seed(setup.config.seed)
    views = views if setup.config.tuning == "head" else views[:1]
    centre = torch.cat([view.mean(rows) for view in views])
    if targets is None:
        centre.zero_()  # Text features are comparable only with features as they are.
    trunk: Trunk
    if setup.config.tuning == "head":
        trunk = Head(views, centre, generator)
    elif setup.pixels:
        trunk = AdaptFormer(setup.pixels, views[0], centre, class_count, recipe_for(setup.config), generator)
    else:
        raise InputError("adaptformer tuning needs images, not arrays.")
    classes = views[0].classes
    if targets is not None:
        classes = centre.new_full((class_count, len(centre)), 1e-6)
        for part in chunks(rows, max(classes.shape)):
            classes.addmm_(targets(part).T, trunk.untrained(part))
    assert classes is not None
    return Trainer(Model(trunk, classes, classifiers), rows, setup, generator, name)
