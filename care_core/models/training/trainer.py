"""The one training loop: batches, gradient accumulation, running out of memory, and checkpoints."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

from care_core.encoders.devices.memory import shrinking
from care_core.errors import InputError
from care_core.models.training.model import Model
from care_core.models.training.recipes import recipe_for
from care_core.models.training.setup import Setup
from care_core.tensors.frequencies import logit_adjusted_loss
from care_core.tensors.matrices import LazyMatrix

# From each classifier's logits [K, b, C] for a part of the batch, and where that part lies, to the part's mean loss.
Loss = Callable[[Tensor, slice], Tensor]


class Trainer:
    def __init__(self, model: Model, rows: Tensor, setup: Setup, generator: torch.Generator, name: str) -> None:
        """Trains on the views' `rows` [R]. `name` tells its checkpoint from those of the job's other trainers."""
        self.model, self.generator = model, generator
        self._rows, self._setup, self._name = rows, setup, name
        self._recipe = recipe_for(setup.config)
        self._optimiser = self._recipe.optimiser(model.parameters())
        self._schedule = torch.optim.lr_scheduler.CosineAnnealingLR(self._optimiser, setup.config.epochs)
        # Training on features takes seconds, which is not worth a checkpoint.
        self._checkpoints = setup.checkpoints if model.trunk.reads_pixels else None

    def epochs(self, state: dict[str, Any]) -> Iterator[int]:
        """Counts the epochs still to do, from 0. The caller's `state` is restored first, and saved after each."""
        if self._checkpoints is not None and (saved := self._checkpoints.load(self._name)):
            self._restore(torch.load(io.BytesIO(saved), map_location=self._rows.device, weights_only=True), state)
        done = self._schedule.last_epoch
        self._setup.advance(done * len(self._rows))

        def remaining() -> Iterator[int]:
            for epoch in range(done, self._setup.config.epochs):
                yield epoch
                if not torch.stack([parameter.isfinite().all() for parameter in self.model.parameters()]).all():
                    raise InputError("The training diverged. Lower `learning_rate`.")
                self._schedule.step()
                if self._checkpoints is not None:
                    self._checkpoints.save(self._name, self._snapshot(state))

        return remaining()

    def batches(self) -> Iterator[tuple[Tensor, Tensor]]:
        """One epoch in random order: positions among the rows [B], and their inputs."""
        order = torch.randperm(len(self._rows), generator=self.generator).to(self._rows.device)
        batches = order.tensor_split(-(-len(order) // self._recipe.batch_size))
        seed = self._setup.config.seed * 1000 + self._schedule.last_epoch
        for batch, inputs in zip(
            batches, self.model.trunk.inputs([self._rows[one] for one in batches], seed), strict=True
        ):
            yield batch, inputs
            self._setup.advance(len(batch))

    def supervised_epoch(self, targets: LazyMatrix, counts: Tensor, seen: Tensor | None = None) -> None:
        """Trains on classes [B] or probabilities [B, C] by row, adjusted by `counts` [C].

        `seen` [R, C] takes the logits from the training passes.
        """

        def loss(wanted: Tensor, logits: Tensor, part: slice) -> Tensor:
            return logit_adjusted_loss(logits[0], wanted[part], counts)

        for batch, inputs in self.batches():
            logits = self.step(inputs, partial(loss, targets(self._rows[batch])))
            if seen is not None:
                seen[batch] = logits

    def step(self, inputs: Tensor, loss: Loss) -> Tensor:
        """One update, in as many passes as memory needs. Returns the batch's logits from before it [B, C]."""
        trunk = self.model.trunk
        logits, fitted = shrinking(partial(self._accumulate, inputs, loss), size := min(trunk.micro_batch, len(inputs)))
        if fitted < size:
            trunk.micro_batch = fitted
        self._optimiser.step()
        return logits

    @torch.enable_grad()
    def _accumulate(self, inputs: Tensor, loss: Loss, size: int) -> Tensor:
        self._optimiser.zero_grad()
        seen = []
        for start in range(0, len(inputs), size):
            part = slice(start, start + size)
            logits = self.model.classify(self.model.trunk(inputs[part]))
            (loss(logits, part) * (logits.shape[1] / len(inputs))).backward()
            seen.append(logits.detach().sum(0))
        return torch.cat(seen)

    def _parts(self) -> dict[str, Any]:
        return {"model": self.model, "optimiser": self._optimiser, "schedule": self._schedule}

    def _snapshot(self, state: dict[str, Any]) -> bytes:
        stream = io.BytesIO()
        own = {"state": state, "random": self.generator.get_state(), "micro_batch": self.model.trunk.micro_batch}
        torch.save(own | {name: part.state_dict() for name, part in self._parts().items()}, stream)
        return stream.getvalue()

    def _restore(self, saved: dict[str, Any], state: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            part.load_state_dict(saved[name])
        self.generator.set_state(saved["random"].cpu())
        self.model.trunk.micro_batch = saved["micro_batch"]
        state.update(saved["state"])
