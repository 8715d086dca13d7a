"""`head` tuning: a small residual adapter and a cosine classifier on frozen features."""

import json
from collections.abc import Sequence

import torch
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

FORMAT_VERSION = 1
SCALE = 25
WIDTH = 64
BATCH_SIZE = 128


class Head(nn.Module):
    """Logits for equally common classes, from each encoder's unit vectors side by side."""

    centre: Tensor

    def __init__(self, dims: Sequence[int], centre: Tensor, classes: Tensor, generator: torch.Generator) -> None:
        """`centre` [D] is subtracted from the features, and `classes` [C, D] starts the classifier."""
        super().__init__()
        self.dims = list(dims)
        self.register_buffer("centre", centre)
        self.down = nn.Parameter(torch.randn(WIDTH, sum(dims), generator=generator))
        self.up = nn.Parameter(torch.zeros(sum(dims), WIDTH))
        self.classifier = nn.Parameter(normalize(classes, dim=1))
        self.to(classes.device)

    def forward(self, features: Tensor) -> Tensor:
        """[B, D] to [B, C]"""
        joined = join((features - self.centre).split(self.dims, dim=1))
        adapted = joined + (joined @ self.down.T).relu() @ self.up.T / WIDTH
        return SCALE * normalize(adapted, dim=1) @ normalize(self.classifier, dim=1).T

    def serialise(self, classes: Sequence[str], encoders: Sequence[str]) -> bytes:
        facts = {"classes": classes, "encoders": encoders, "dims": self.dims, "scale": SCALE}
        metadata = {"format": "care-adapter", "format_version": str(FORMAT_VERSION), "tuning": "head"}
        tensors = {name: tensor.cpu().contiguous() for name, tensor in self.state_dict().items()}
        return save(tensors, metadata | {name: json.dumps(fact) for name, fact in facts.items()})


def join(parts: Sequence[Tensor]) -> Tensor:
    """Unit vectors in which each encoder has an equal share."""
    joined = torch.cat([normalize(part, dim=1) for part in parts], dim=1)
    return joined.div(len(parts) ** 0.5)


def log_prior(counts: Tensor) -> Tensor:
    """[C]. An empty class counts as 1."""
    counts = counts.clamp(min=1)
    return (counts / counts.sum()).log()


def logit_adjusted_loss(logits: Tensor, targets: Tensor, counts: Tensor) -> Tensor:
    """Equation 9. `targets` are classes [B] or probabilities [B, C]."""
    return cross_entropy(logits + log_prior(counts), targets)


class HeadTrainer:
    """The paper's SGD recipe, at the higher rate that frozen features want."""

    def __init__(self, head: Head, features: Tensor, epochs: int, generator: torch.Generator) -> None:
        self._head, self._features, self._generator = head, features, generator
        self._optimiser = torch.optim.SGD(head.parameters(), lr=0.1, momentum=0.9, weight_decay=5e-4)
        self._schedule = torch.optim.lr_scheduler.CosineAnnealingLR(self._optimiser, epochs)

    def epoch(self, targets: Tensor, counts: Tensor) -> None:
        order = torch.randperm(len(targets), generator=self._generator).to(targets.device)
        with torch.enable_grad():
            for batch in order.tensor_split(-(-len(order) // BATCH_SIZE)):
                self._optimiser.zero_grad()
                logit_adjusted_loss(self._head(self._features[batch]), targets[batch], counts).backward()
                self._optimiser.step()
        self._schedule.step()
