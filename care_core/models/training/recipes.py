"""Training recipes. All decay the rate along a cosine."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import torch
from torch import nn

from care_core.schemas.config import JobConfig


@dataclass(frozen=True)
class Recipe:
    adam: bool  # AdamW. Otherwise SGD with momentum 0.9 and weight decay 5e-4.
    learning_rate: float
    batch_size: int
    least_width: int = 1  # Of an AdaptFormer branch.
    least_area: float = 1  # Of a random crop.

    def optimiser(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        if self.adam:
            return torch.optim.AdamW(parameters, lr=self.learning_rate)
        return torch.optim.SGD(parameters, lr=self.learning_rate, momentum=0.9, weight_decay=5e-4)


HEAD = Recipe(adam=False, learning_rate=0.1, batch_size=128)
ADAPTFORMER = {
    "paper": Recipe(adam=False, learning_rate=0.01, batch_size=128, least_width=1, least_area=0.08),
    "default": Recipe(adam=True, learning_rate=0.001, batch_size=32, least_width=16, least_area=0.6),
}


def recipe_for(config: JobConfig) -> Recipe:
    recipe = HEAD if config.tuning == "head" else ADAPTFORMER[config.recipe]
    return replace(
        recipe,
        learning_rate=config.learning_rate or recipe.learning_rate,
        batch_size=config.batch_size or recipe.batch_size,
    )
